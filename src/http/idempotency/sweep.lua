-- One step through a server's keys.  KEYS[1] only chooses the server.
--
-- Gives the next cursor, then for each running or unknown record its key, its
-- first "size" bytes and its time to live.

local prefix, cursor, size = ARGV[1], ARGV[2], tonumber(ARGV[3])

local pattern = prefix:gsub('%p', '\\%0') .. '[id]1:' .. ('?'):rep(22)
local step = redis.call('SCAN', cursor, 'MATCH', pattern, 'COUNT', 500)
local found = {step[1]}

for _, key in ipairs(step[2]) do
    local head = redis.pcall('GETRANGE', key, 0, size - 1)

    if type(head) == 'string' and #head == size and head:find('^.[RU]') then
        found[#found + 1] = {key, head, redis.call('PTTL', key)}
    end
end

return found
