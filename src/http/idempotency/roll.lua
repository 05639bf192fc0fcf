-- The roll of workers with open claims: a sorted set, by when each is missed.

local key = KEYS[1]
local action, worker, lease, ttl = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])

if action == 'leave' then
    return redis.call('ZREM', key, worker)
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Whoever takes the missed off the roll goes on it in their place, so a sweep
-- that is cut short is missed in its turn.
if action == 'call' then
    if redis.call('ZCOUNT', key, 0, now) == 0 then
        return 0
    end

    redis.call('ZREMRANGEBYSCORE', key, 0, now)
end

redis.call('ZADD', key, now + lease, worker)

if redis.call('TTL', key) < ttl then
    redis.call('EXPIRE', key, ttl + 60)
end

return 1
