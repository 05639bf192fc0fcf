-- Adds a machine's latest counts to one step of the fleet's history.
--
-- KEYS[1] is a hash from a figure's name to its count.  ARGV has the seconds for
-- which it is kept, then names and counts.

local MAX_NAMES, MAX_WITH_AGENTS = 768, 512

local size = redis.call('HLEN', KEYS[1])

for i = 2, #ARGV, 2 do
    local name = ARGV[i]
    local room = name:sub(1, 7) == 'agents\t' and MAX_WITH_AGENTS or MAX_NAMES

    if size < room or redis.call('HGET', KEYS[1], name) then
        local count = redis.call('HINCRBY', KEYS[1], name, ARGV[i + 1])

        if count == tonumber(ARGV[i + 1]) then
            size = size + 1
        end
    end
end

return redis.call('EXPIRE', KEYS[1], ARGV[1])
