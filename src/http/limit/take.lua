-- Takes tokens from buckets for many requests, each from all of its own or none.
--
-- A bucket holds the time at which it will be full, in seconds and nanoseconds,
-- and expires then.  Its debt is how far off that is.  Debts, and tokens too,
-- are given as the nanoseconds that they take to come back.
--
-- ARGV[1] has an order for each key: the tokens (negative to return them), the
-- debt of an empty bucket, the tokens wished for as a lease, and whether the key
-- is its request's last.
--
-- Gives a string of doubles.  For each key there is its debt with the order and
-- lease, negated if the request is refused.  Then comes each lease wished for.

local ORDER, BUCKET = '<dddB', '>I5I4'

local call, pack, read = redis.call, struct.pack, struct.unpack
local keys, orders = KEYS, ARGV[1]

local clock = call('TIME')
local seconds, nanoseconds = clock[1] + 0, clock[2] * 1000

-- Each stored value gives way to its answer, which spares growing a table.
local reply = call('MGET', unpack(keys))
local size = #keys

local changed = {}
local at, first, fits = 1, 1, true

for i = 1, #keys do
    local tokens, capacity, wish, last
    tokens, capacity, wish, last, at = read(ORDER, orders, at)

    local debt, stored = changed[keys[i]], reply[i]

    if not debt and stored and #stored == 9 then
        local s, ns = read(BUCKET, stored)
        debt = (s - seconds) * 1e9 + (ns - nanoseconds)

        -- The burst has been lowered, or this server's clock is behind.
        if debt > capacity then
            debt = capacity
            changed[keys[i]] = debt
        end
    end

    debt = (debt and debt > 0) and debt + tokens or tokens
    fits = fits and debt <= capacity

    if wish > 0 then
        size = size + 1
        reply[size] = math.max(0, math.min(wish, math.floor(capacity / 10 - debt)))
        debt = debt + reply[size]
    end

    reply[i] = debt > 0 and debt or 0

    if last == 1 then
        for j = first, i do
            if fits then
                changed[keys[j]] = reply[j]
            else
                reply[j] = -reply[j]
            end
        end

        first, fits = i + 1, true
    end
end

-- Redis is slow to turn a number into text.
local ttls = {}

for key, debt in pairs(changed) do
    local full = nanoseconds + debt
    local ns = full % 1e9
    local s = (full - ns) / 1e9

    ttls[s] = ttls[s] or string.format('%d', s + 1)
    call('SET', key, pack(BUCKET, seconds + s, ns), 'EX', ttls[s])
end

return pack('<' .. string.rep('d', size), unpack(reply, 1, size))
