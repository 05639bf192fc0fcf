-- Every approval of the fleet.  Times are milliseconds on Redis's own clock.
--
-- The hash "data" has these fields:
--   h:ID     the head: state, created, expires, name, caller, size, token
--   p:ID     the sealed payload
--   d:ID     the sealed decision
--   a:NAME   the ID of a request's pending or denied approval
--   g:NAME   the ID of its grant
--   c:CALLER how many a caller has pending
--   bytes    the size of all payloads
--   shed     how far in "decided" the payloads have been dropped for room
--
-- Each ID is in "pending" or "decided", in the order of its coming there, and
-- in "live" or "past", by its expiry.

local data, pending, decided, live, past = unpack(KEYS)

local HISTORY_TIME, HISTORY_COUNT = 3600000, 1000
local SWEEP_COUNT = 250 -- so that no call holds Redis up

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)


local function get(field)
    return redis.call('HGET', data, field)
end

local function add(field, amount)
    if redis.call('HINCRBY', data, field, amount) <= 0 then
        redis.call('HDEL', data, field)
    end
end

local function unlink(field, id)
    if get(field) == id then
        redis.call('HDEL', data, field)
    end
end

local function last(set)
    return tonumber(redis.call('ZRANGE', set, -1, -1, 'WITHSCORES')[2]) or 0
end

local function append(set, id)
    redis.call('ZADD', set, math.max(now, last(set) + 1), id)
end

-- A set that has been empty is a new key, and must expire with the others.
local function keep(time)
    time = math.max(time, redis.call('PTTL', data))

    for _, key in ipairs(KEYS) do
        redis.call('PEXPIRE', key, time)
    end
end

local function load(id)
    local head = id and get('h:' .. id)

    if not head then
        return nil
    end

    local a = {id = id}

    a.state, a.created, a.expires, a.name, a.caller, a.size, a.token =
        head:match('^(%a+) (%d+) (%d+) (%x+) (%x+) (%d+) (%x*)$')
    a.left = a.expires - now

    return a
end

local function save(a)
    local head = {a.state, a.created, a.expires, a.name, a.caller, a.size,
                  a.token}

    redis.call('HSET', data, 'h:' .. a.id, table.concat(head, ' '))
end

-- Whether or not the sweep has come to it.
local function state(a)
    local lapses = a.state == 'pending' or a.state == 'approved'

    return (lapses and a.left <= 0) and 'expired' or a.state
end

local function show(a, mark)
    return {a.id, state(a), tonumber(a.created), tonumber(a.expires), a.left,
            get('d:' .. a.id) or '', mark or last(decided)}
end

local function leave_queue(a, new_state)
    a.state = new_state
    save(a)

    add('c:' .. a.caller, -1)
    redis.call('ZREM', pending, a.id)
    append(decided, a.id)
end

local function expire(id)
    local a = load(id)

    redis.call('ZREM', live, id)

    if a then
        if a.state == 'pending' then
            leave_queue(a, 'expired')
        end

        unlink('a:' .. a.name, id)
        unlink('g:' .. a.name, id)
        redis.call('ZADD', past, a.expires, id)
    end
end

local function drop_payload(id)
    local a = load(id)

    redis.call('HDEL', data, 'p:' .. id)

    if a and a.size ~= '0' then
        add('bytes', -a.size)
        a.size = 0
        save(a)
    end
end

local function forget(id)
    drop_payload(id)
    redis.call('HDEL', data, 'h:' .. id, 'd:' .. id)
    redis.call('ZREM', decided, id)
    redis.call('ZREM', past, id)
end

-- Forgets the oldest while "more" says so.  False if it had to stop short.
local function trim(more)
    for _ = 1, SWEEP_COUNT do
        local oldest = redis.call('ZRANGE', past, 0, 0, 'WITHSCORES')

        if not (oldest[1] and more(tonumber(oldest[2]))) then
            return true
        end

        forget(oldest[1])
    end

    return false
end

-- A grant or a denial stands without its payload, so that gives way, oldest
-- first, while "more" says so.
local function shed(more)
    for _ = 1, SWEEP_COUNT do
        local oldest = more() and redis.call('ZRANGEBYSCORE', decided,
                                             '(' .. (get('shed') or 0), '+inf',
                                             'WITHSCORES', 'LIMIT', 0, 1)

        if not (oldest and oldest[1]) then
            return
        end

        drop_payload(oldest[1])
        redis.call('HSET', data, 'shed', oldest[2])
    end
end

-- False if there is more to do.
local function sweep()
    local due = redis.call('ZRANGEBYSCORE', live, 0, now,
                           'LIMIT', 0, SWEEP_COUNT)

    for _, id in ipairs(due) do
        expire(id)
    end

    if #due > 0 then
        keep(1)
    end

    return trim(function(expired)
        return expired < now - HISTORY_TIME
            or redis.call('ZCARD', past) > HISTORY_COUNT
    end) and #due < SWEEP_COUNT
end


local actions = {}

function actions.look(id)
    local a = load(id)

    return a and show(a) or 'missing'
end

-- Gives the request's approval, a new one if need be, or the cap in the way.
function actions.ask(id, name, caller, ttl, per_caller, max_pending, max_bytes,
                     payload)
    sweep()

    local asked, grant = load(get('a:' .. name)), load(get('g:' .. name))

    asked = asked and asked.left > 0 and asked

    if grant and state(grant) == 'approved'
        and not (asked and asked.state == 'denied')
    then
        return show(grant)
    end

    if asked then
        return show(asked)
    end

    if tonumber(get('c:' .. caller) or 0) >= tonumber(per_caller) then
        return 'over_quota'
    end

    local function crowded()
        return (get('bytes') or 0) + #payload > tonumber(max_bytes)
    end

    if redis.call('ZCARD', pending) >= tonumber(max_pending) then
        return 'queue_full'
    end

    if trim(crowded) then
        shed(crowded)
    end

    if crowded() then
        return 'queue_full'
    end

    local a = {id = id, state = 'pending', created = now, expires = now + ttl,
               left = tonumber(ttl), name = name, caller = caller,
               size = #payload, token = ''}

    redis.call('HSET', data, 'p:' .. id, payload, 'a:' .. name, id)
    save(a)
    add('c:' .. caller, 1)
    add('bytes', a.size)
    append(pending, id)
    redis.call('ZADD', live, a.expires, id)
    keep(ttl + HISTORY_TIME)

    return show(a)
end

-- Gives 1, or else what "look" gives.
function actions.decide(id, new_state, decision)
    local a = load(id)

    if not a or state(a) ~= 'pending' then
        return actions.look(id)
    end

    redis.call('HSET', data, 'd:' .. id, decision)
    leave_queue(a, new_state)

    if new_state == 'approved' then
        unlink('a:' .. a.name, id)
        redis.call('HSET', data, 'g:' .. a.name, id)
    end

    keep(1)

    return 1
end

-- The same.
function actions.take(id, token)
    local a = load(id)

    if not a or state(a) ~= 'approved' then
        return actions.look(id)
    end

    a.state, a.token = 'used', token
    save(a)

    return 1
end

function actions.give_back(id, token)
    local a = load(id)

    if a and a.state == 'used' and a.token == token then
        a.state, a.token = 'approved', ''
        save(a)
    end

    return 0
end

-- Gives the counts of pending and of decided ones, then those of the page whose
-- payloads fit the budget; or 0, to be called again.
function actions.list(which, offset, limit, budget)
    if not sweep() then
        return 0
    end

    local reply = {redis.call('ZCARD', pending), redis.call('ZCARD', decided)}

    local function page(command, set, first)
        local count = limit - (#reply - 2)

        if count == 0 or tonumber(budget) <= 0 then
            return
        end

        local ids = redis.call(command, set, first, first + count - 1)

        for _, id in ipairs(ids) do
            local a = load(id)

            if a then
                reply[#reply + 1] = show(a, 0)
                budget = budget - a.size

                if budget <= 0 then
                    return
                end
            end
        end
    end

    page('ZRANGE', pending, offset)

    if which == 'all' then
        page('ZREVRANGE', decided, math.max(offset - reply[1], 0))
    end

    return reply
end

return actions[ARGV[1]](unpack(ARGV, 2))
