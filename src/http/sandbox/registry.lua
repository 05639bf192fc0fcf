-- The fleet's sandboxes.  Times are milliseconds by Redis's clock.
--
-- KEYS[1], a hash:
--   NAME          owner, client, created, used, parent, source and label, in
--                 MessagePack; "used" is 0 for a fork that has had no request
--   "o" OWNER     the name that the owner's requests get
--   "c" CLIENT    how many sandboxes the client has made
--   "f" NAME      how many unused forks have yet to be copied from it
--   "d" NAME      its expiry, if it is deleted while those forks need it
-- KEYS[2] and KEYS[3], sorted by expiry: the live names, and the deleted ones.

local fields, live, deleted = unpack(KEYS)

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function read(name)
    local packed = redis.call('HGET', fields, name)

    if packed then
        local s = {name = name}

        s.owner, s.client, s.created, s.used, s.parent, s.source, s.label =
            cmsgpack.unpack(packed)
        s.expires = tonumber(redis.call('ZSCORE', live, name)) or 0

        return s
    end
end

local function find(name)
    local expires = name and redis.call('ZSCORE', live, name)

    return expires and tonumber(expires) > now and read(name)
end

local function last_expiry(key)
    return ('%d'):format(redis.call('ZRANGE', key, -1, -1, 'WITHSCORES')[2])
end

-- Also makes it the owner's.
local function write(s)
    redis.call('HSET', fields, 'o' .. s.owner, s.name, s.name,
               cmsgpack.pack(s.owner, s.client, s.created, s.used, s.parent,
                             s.source, s.label))
    redis.call('ZADD', live, s.expires, s.name)

    local last = last_expiry(live)

    redis.call('PEXPIREAT', fields, last)
    redis.call('PEXPIREAT', live, last)
end

-- Gives whether the count has come to nothing.
local function count_down(field)
    return redis.call('HINCRBY', fields, field, -1) <= 0
           and redis.call('HDEL', fields, field)
end

local function announce_deletion(name, expires)
    redis.call('ZADD', deleted, expires, name)
    redis.call('PEXPIREAT', deleted, last_expiry(deleted))
end

local function release_source(s)
    if s.used == 0 and count_down('f' .. s.source) then
        local expires = redis.call('HGET', fields, 'd' .. s.source)

        if expires then
            redis.call('HDEL', fields, 'd' .. s.source)
            announce_deletion(s.source, expires)
        end
    end
end

local function is_current(s)
    return redis.call('HGET', fields, 'o' .. s.owner) == s.name
end

local function remove(name)
    local s = read(name)

    redis.call('ZREM', live, name)

    if s then
        release_source(s)

        if s.client ~= '' then
            count_down('c' .. s.client)
        end

        if is_current(s) then
            redis.call('HDEL', fields, 'o' .. s.owner)
        end

        redis.call('HDEL', fields, name)
    end
end

-- A few at a time, so that no call holds Redis up.
local function sweep()
    local names = redis.call('ZRANGEBYSCORE', live, 0, now, 'LIMIT', 0, 32)

    for _, name in ipairs(names) do
        remove(name)
    end
end

local function describe(s)
    return {s.name, s.parent, s.label, s.created, s.used, s.expires,
            is_current(s) and 1 or 0}
end

-- Gives the total, and the names of a page with the last to expire first.
local function page(key, offset, limit)
    return redis.call('ZCOUNT', key, now + 1, '+inf'),
           redis.call('ZREVRANGEBYSCORE', key, '+inf', now + 1, 'LIMIT', offset,
                      limit)
end

local actions = {}

-- Gives the result, and unless that is a refusal the name and its source.
function actions.use(owner, client, name, label, ttl, max, per_client)
    local s = find(redis.call('HGET', fields, 'o' .. owner))
    local result = s and 'resumed' or 'new'

    if s then
        release_source(s)

    else
        sweep()

        local made = redis.call('HGET', fields, 'c' .. client) or 0

        if tonumber(made) >= tonumber(per_client) then
            return {'too_many'}
        end

        if redis.call('ZCARD', live) >= tonumber(max) then
            return {'full'}
        end

        redis.call('HINCRBY', fields, 'c' .. client, 1)

        s = {name = name, owner = owner, client = client, created = now,
             parent = '', source = '', label = label}
    end

    s.used, s.expires = now, now + ttl * 1000
    write(s)

    return {result, s.name, s.source}
end

-- The application has never heard of an unused fork, so a fork of that is
-- copied from the same source.  It expires with the source until it is used.
function actions.fork(parent, name)
    local s = find(parent)

    if not s then
        return {}
    end

    s.source = s.used == 0 and s.source or parent
    s.name, s.parent, s.client, s.created, s.used = name, parent, '', now, 0

    redis.call('HINCRBY', fields, 'f' .. s.source, 1)
    write(s)

    return describe(s)
end

function actions.delete(name)
    local s = find(name)

    if not s then
        return {}
    end

    local description = describe(s)

    remove(name)

    if redis.call('HEXISTS', fields, 'f' .. name) == 1 then
        redis.call('HSET', fields, 'd' .. name, s.expires)
    else
        announce_deletion(name, s.expires)
    end

    redis.call('ZREMRANGEBYSCORE', deleted, 0, now)

    return description
end

function actions.show(name)
    local s = find(name)

    return s and describe(s) or {}
end

function actions.live(offset, limit)
    local total, names = page(live, offset, limit)
    local list = {}

    for _, name in ipairs(names) do
        local s = read(name)

        list[#list + 1] = s and describe(s)
    end

    return {total, list}
end

function actions.deleted(offset, limit)
    return {page(deleted, offset, limit)}
end

return actions[ARGV[1]](unpack(ARGV, 2))
