-- Trades bans with a machine.  KEYS[1] is a list of them, sealed, oldest first.
--
-- The machine says how many it has read, and how the last of those begins.  If
-- the list says otherwise, Redis has lost some, and the machine must read anew.
-- Only one that has read them all may add any, so that none is added twice; or
-- may empty a list that is mostly outdated, which the machines then fill again.
--
-- Gives the position of the first ban that it sends, the list's length, whether
-- it has taken what was offered, and a page of bans.

local key, position, mark, page, ttl, empty = KEYS[1], unpack(ARGV, 1, 5)
local length = redis.call('LLEN', key)
local taken = 0

position = tonumber(position)

if position > length or position > 0
    and redis.call('LINDEX', key, position - 1 - length):sub(1, #mark) ~= mark
then
    position = 0

elseif position == length then
    taken = 1

    if #ARGV > 5 then
        if empty == '1' then
            redis.call('DEL', key)
            position = 0
        end

        length = redis.call('RPUSH', key, unpack(ARGV, 6))

        if redis.call('TTL', key) < tonumber(ttl) then
            redis.call('EXPIRE', key, ttl)
        end
    end
end

return {position, length, taken, position < length
    and redis.call('LRANGE', key, position, position + page - 1) or {}}
