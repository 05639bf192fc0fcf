-- The list of unknown outcomes: a sorted set of attempts, by their expiry.

local key = KEYS[1]
local action, word, number = ARGV[1], ARGV[2], tonumber(ARGV[3])
local capacity = 10000

if action == 'drop' then
    return redis.call('ZREM', key, word)
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Gives how many there are, and "number" of them from the offset in "word".
if action == 'list' then
    return {redis.call('ZCOUNT', key, now, '+inf'),
            redis.call('ZRANGEBYSCORE', key, now, '+inf', 'LIMIT', word, number)}
end

-- "add", for "number" milliseconds.  Gives 1 if it is new.
local added = redis.call('ZADD', key, 'NX', now + number, word)

redis.call('ZREMRANGEBYSCORE', key, 0, now - 1)
redis.call('ZREMRANGEBYRANK', key, 0, -capacity - 1)

if redis.call('PTTL', key) < number then
    redis.call('PEXPIRE', key, number)
end

return added
