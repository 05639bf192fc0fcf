-- Keeps a chain's last seal off its machine.
--
-- KEYS[1] is a hash from a chain's number to "SEQ FILE ACTION TAIL", where TAIL
-- is the seal's line from "chain" on.  A seal never gives way to an earlier one.

local KEPT_CHAINS, KEPT_SECONDS = 4096, 400 * 86400

local number, seal = ARGV[1], ARGV[2]
local old = redis.call('HGET', KEYS[1], number)

if not old then
    redis.call('HDEL', KEYS[1], string.format('%d', number - KEPT_CHAINS))

elseif tonumber(old:match('%d+')) >= tonumber(seal:match('%d+')) then
    return 0
end

redis.call('HSET', KEYS[1], number, seal)
redis.call('EXPIRE', KEYS[1], KEPT_SECONDS)

return 1
