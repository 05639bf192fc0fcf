-- Finds the key that names all others, under this machine's secret.
--
-- KEYS[1] is a hash from the id of each secret in use to that key, sealed by it.
-- Gives {"own", box}, {"old", box} or {"foreign"}.

local id, box, old_id, old_box, opened, ttl = unpack(ARGV)
local own, old = unpack(redis.call('HMGET', KEYS[1], id, old_id))

if not own then
    if old and old ~= opened then
        return {'old', old}
    end

    if not old and redis.call('EXISTS', KEYS[1]) == 1 then
        return {'foreign'}
    end

    -- Machines that have only the old secret must be able to follow.
    own = box
    redis.call('HSET', KEYS[1], old_id, old or old_box, id, box)
end

-- It must outlive every record, yet not be written at every heartbeat.
if redis.call('TTL', KEYS[1]) < tonumber(ttl) then
    redis.call('EXPIRE', KEYS[1], ttl + 3600)
end

return {'own', own}
