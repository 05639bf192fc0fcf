-- For Redis: takes a token from each bucket or from none, with the fewest
-- commands.  A bucket is the microsecond at which it will be full.

local interval, capacity = tonumber(ARGV[1]), tonumber(ARGV[2])
local clock = redis.call('TIME')
local now = clock[1] * 1e6 + clock[2]
local full = redis.call('MGET', unpack(KEYS))

for i = 1, #KEYS do
    full[i] = math.max(tonumber(full[i]) or 0, now) + interval

    if full[i] - now > capacity then
        return 0
    end
end

for i = 1, #KEYS do
    redis.call('SET', KEYS[i], string.format('%d', full[i]),
               'EX', string.format('%d', (full[i] - now) / 1e6 + 1))
end

return 1
