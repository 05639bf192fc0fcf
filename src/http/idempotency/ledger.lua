-- Every change to an idempotency record; core/record.h has the format.
--
-- A record's first 18 bytes, its "claim", are its version, state and token.

local key = KEYS[1]
local action, claim, ttl, record = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

-- "claim" writes the record unless another is in the way; "look" never writes.
-- The record with the given claim is not in the way.  Gives 1 for written, 0
-- for not, or the other record: a running one in a pair with its time to live.
if action == 'claim' or action == 'look' then
    local old = redis.call('GET', key)

    if old then
        local state = old:sub(2, 2)

        if state == 'F' then
            if old:sub(3, 18) == record:sub(3, 18) then
                return 0
            end

        elseif old:sub(1, 18) ~= claim then
            return state == 'R' and {old, redis.call('PTTL', key)} or old
        end
    end

    if action == 'look' then
        return 0
    end

    redis.call('SET', key, record, 'PX', ttl)
    return 1
end

-- The rest is for the claim's owner alone: a slow request must not touch the
-- record of one that has come after it.
local present = redis.call('GETRANGE', key, 0, 17)

-- An admin has released it for dead, and here is its worker: the claim holds
-- again.  Such a record still has a lifetime where others have a status.
if present:sub(2, 2) == 'L' and present:sub(3) == claim:sub(3)
    and struct.unpack('>I8', redis.call('GETRANGE', key, 50, 57)) > 999
then
    redis.call('SETRANGE', key, 1, 'R')
    present = claim
end

if action == 'renew' then
    return present == claim and redis.call('PEXPIRE', key, ttl) or 0
end

-- "close" with no record, or a free one, gives the key up.  A claim that has
-- not come yet is stopped by that record, if Redis takes writes at all.
if record == '' or record:sub(2, 2) == 'F' then
    if present == claim then
        return redis.call('DEL', key)
    end

    if present == '' and record ~= '' then
        redis.pcall('SET', key, record, 'PX', ttl)
    end

    return 0
end

-- Any other outcome is left even where the claim has been lost, and a late
-- answer corrects an admin who has released the key.  Gives 2 for an answer
-- that comes too late even for that: the key is another request's by now.
if present ~= claim and present ~= '' then
    local state, answered = present:sub(2, 2), record:find('^.[SN]')

    if state ~= 'F' and not (state == 'L' and answered) then
        return answered and present:sub(3) ~= claim:sub(3) and 2 or 0
    end
end

redis.call('SET', key, record, 'PX', ttl)
return 1
