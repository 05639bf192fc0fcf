-- What is done to a record for an admin's sake; core/record.h has the format.

local key = KEYS[1]
local action, claim, number, bytes = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]

-- Gives the first "number" bytes, and the time to live.
if action == 'peek' then
    return {redis.call('GETRANGE', key, 0, number - 1), redis.call('PTTL', key)}
end

if redis.call('GETRANGE', key, 0, 17) ~= claim then
    return 0
end

-- Appends the bytes, if the record's length is "number".
if action == 'note' then
    local bare = #redis.call('GETRANGE', key, 0, number) == number

    return bare and redis.call('SETRANGE', key, number, bytes) or 0
end

-- The rest settles an unknown outcome, and gives 1.  A running record is one
-- while its time to live is below "number": its worker may have come back.
local left = redis.call('PTTL', key)

if claim:sub(2, 2) == 'R' and left >= number then
    return 0
end

if action == 'release' then
    redis.call('SETRANGE', key, 1, 'L')
else
    redis.call('SET', key, bytes, 'PX', math.max(left, 1))
end

return 1
