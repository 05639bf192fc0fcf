-- Takes tokens from buckets for many requests, each from all of its own or none.
--
-- A bucket holds the time at which it will be full, in seconds and nanoseconds,
-- and expires then.  Its debt is how far off that is, in nanoseconds.
--
-- ARGV[1] has an order for each key: the tokens (negative to return them), the
-- time for one to come back, the debt of an empty bucket, the tokens wished for
-- as a lease, and whether the key is its request's last.
--
-- Gives for each key its debt in microseconds, plus one, and negative if the
-- request is refused.  After those comes the size of each lease wished for.

local ORDER, BUCKET = '<ddddB', '>I5I4'

local call, pack, read = redis.call, struct.pack, struct.unpack
local ceil, floor = math.ceil, math.floor
local keys, orders = KEYS, ARGV[1]

local clock = call('TIME')
local seconds, nanoseconds = clock[1] + 0, clock[2] * 1000

local stored = call('MGET', unpack(keys))
local debts, changed, leases = {}, {}, {}

-- Each stored value gives way to what its bucket would owe, then to the reply.
local reply = stored
local at, first, fits = 1, 1, true

for i = 1, #keys do
    local tokens, interval, capacity, wish, last
    tokens, interval, capacity, wish, last, at = read(ORDER, orders, at)

    local key = keys[i]
    local debt = debts[key]

    if not debt then
        debt = 0

        if stored[i] and #stored[i] == 9 then
            local s, ns = read(BUCKET, stored[i])
            debt = (s - seconds) * 1e9 + (ns - nanoseconds)

            if debt < 0 then
                debt = 0

            elseif debt > capacity then
                -- The zone has changed, or this server's clock is behind.
                debt = capacity
                changed[key] = true
            end
        end

        debts[key] = debt
    end

    debt = debt + tokens * interval
    fits = fits and debt <= capacity

    if wish > 0 then
        local spare = floor((capacity / 10 - debt) / interval)
        local lease = math.max(0, math.min(wish, spare))

        leases[#leases + 1] = lease
        debt = debt + lease * interval
    end

    reply[i] = debt > 0 and debt or 0

    if last == 1 then
        for j = first, i do
            if fits then
                debts[keys[j]] = reply[j]
                changed[keys[j]] = true
                reply[j] = reply[j] / 1000 + 1

            else
                reply[j] = -ceil(debts[keys[j]] / 1000) - 1
            end
        end

        first, fits = i + 1, true
    end
end

-- Redis is slow to turn a number into text.
local ttls = {}

for key in pairs(changed) do
    local full = nanoseconds + debts[key]
    local ns = full % 1e9
    local s = (full - ns) / 1e9

    ttls[s] = ttls[s] or string.format('%d', s + 1)
    call('SET', key, pack(BUCKET, seconds + s, ns), 'EX', ttls[s])
end

for i = 1, #leases do
    reply[#keys + i] = leases[i]
end

return reply
