-- For lua-nginx-module: claim a key, forward the request, store the response
-- encrypted before the client has it, and replay it.  It has no renewals, no
-- replicas and no caps, all of which would only add to its cost.

local ffi = require "ffi"
local redis = require "nginx.redis"

-- nginx has OpenSSL loaded; lua-resty-string reaches it in the same way.
ffi.cdef [[
void *EVP_MD_fetch(void *, const char *, const char *);
int EVP_Digest(const char *, size_t, char *, unsigned *, void *, void *);
void *EVP_CIPHER_fetch(void *, const char *, const char *);
void *EVP_CIPHER_CTX_new(void);
int EVP_CIPHER_CTX_ctrl(void *, int, int, const char *);
int EVP_CipherInit_ex(void *, void *, void *, const char *, const char *, int);
int EVP_CipherUpdate(void *, char *, int *, const char *, int);
int EVP_CipherFinal_ex(void *, char *, int *);
int RAND_bytes(char *, int);
]]

local C = ffi.C
local NONCE, TAG, DIGEST = 12, 16, 32
local GET_TAG, SET_TAG = 0x10, 0x11
local TTL = "86400000"
local SECRET = ("k"):rep(32)

local scratch, written = ffi.new("char[?]", 2 * 1024 * 1024), ffi.new("int[1]")
local sha256 = C.EVP_MD_fetch(nil, "SHA2-256", nil)
local cipher = C.EVP_CIPHER_CTX_new()
assert(C.EVP_CipherInit_ex(cipher, C.EVP_CIPHER_fetch(nil, "AES-256-GCM", nil), nil, SECRET, nil, 1) == 1)

local worker, serial = ngx.worker.pid() .. ":", 0

local function digest(text)
    C.EVP_Digest(text, #text, scratch, nil, sha256, nil)
    return ffi.string(scratch, DIGEST)
end

-- The fingerprint, a nonce, the encrypted head and body, and a tag.
local function seal(fingerprint, head, body)
    local nonce = scratch + DIGEST
    local tag = nonce + NONCE + #head + #body

    ffi.copy(scratch, fingerprint, DIGEST)
    C.RAND_bytes(nonce, NONCE)
    C.EVP_CipherInit_ex(cipher, nil, nil, nil, nonce, 1)
    C.EVP_CipherUpdate(cipher, nonce + NONCE, written, head, #head)
    C.EVP_CipherUpdate(cipher, nonce + NONCE + #head, written, body, #body)
    C.EVP_CipherFinal_ex(cipher, tag, written)
    C.EVP_CIPHER_CTX_ctrl(cipher, GET_TAG, TAG, tag)

    return ffi.string(scratch, tag + TAG - scratch)
end

local function open(record)
    local nonce = ffi.cast("const char *", record) + DIGEST
    local length = #record - DIGEST - NONCE - TAG

    C.EVP_CipherInit_ex(cipher, nil, nil, nil, nonce, 0)
    C.EVP_CipherUpdate(cipher, scratch, written, nonce + NONCE, length)
    C.EVP_CIPHER_CTX_ctrl(cipher, SET_TAG, TAG, nonce + NONCE + length)
    assert(C.EVP_CipherFinal_ex(cipher, scratch, written) == 1)

    local head = ffi.string(scratch)
    return head, ffi.string(scratch + #head + 1, length - #head - 1)
end

local function evalsha(port, sha, ...)
    local client = redis:new()
    assert(client:connect("127.0.0.1", port))
    local reply = assert(client:evalsha(sha, 1, ...))
    client:set_keepalive(60000, 64)
    return reply
end

local function respond(status, body)
    ngx.status = status
    ngx.header["Content-Length"] = #body
    ngx.print(body)
end

local function replay(record)
    local head, body = open(record)

    for name, value in head:gmatch("\n([^:]+):([^\n]*)") do
        ngx.header[name] = value
    end

    ngx.header["Idempotent-Replayed"] = "true"
    return respond(tonumber(head:sub(1, 3)), body)
end

local _M = {}

function _M.serve(port, claim_sha, store_sha)
    local var = ngx.var
    ngx.req.read_body()

    local key = "once:" .. digest(SECRET .. var.http_x_account .. "\n" .. var.http_idempotency_key)
    local fingerprint = digest(var.host .. " " .. var.request .. digest(ngx.req.get_body_data()))

    serial = serial + 1
    local claim = fingerprint .. worker .. serial
    local found = evalsha(port, claim_sha, key, claim, TTL)

    if found ~= 1 then
        if found:sub(1, DIGEST) ~= fingerprint then
            return ngx.exit(422)
        end

        return #found < DIGEST + NONCE + TAG and ngx.exit(409) or replay(found)
    end

    -- A filter could not wait for Redis, so this is a subrequest.
    local response = ngx.location.capture("/origin", { method = ngx.HTTP_POST, always_forward_body = true })
    local head = { response.status }

    for name, value in pairs(response.header) do
        ngx.header[name] = value

        if name ~= "Set-Cookie" and name ~= "Content-Length" then
            head[#head + 1] = name .. ":" .. value
        end
    end

    evalsha(port, store_sha, key, claim, TTL, seal(fingerprint, table.concat(head, "\n") .. "\0", response.body))
    return respond(response.status, response.body)
end

return _M
