-- Spends a nonce under a request's token, or with no lifetime gives it back.
--
-- Gives 1, or 0 if another request has spent it.

local token, lifetime = ARGV[1], ARGV[2]

if lifetime and redis.call('SET', KEYS[1], token, 'NX', 'EX', lifetime) then
    return 1
end

if redis.call('GET', KEYS[1]) ~= token then
    return 0
end

if not lifetime then
    redis.call('DEL', KEYS[1])
end

return 1
