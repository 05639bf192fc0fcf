-- For lua-nginx-module: three limits in one script call, over kept connections.

local redis = require "nginx.redis"

local _M = {}

function _M.check(port, sha, interval, capacity)
    local var = ngx.var
    local client = redis:new()

    assert(client:connect("127.0.0.1", port))

    local passed = assert(client:evalsha(sha, 3,
        "ip:" .. var.remote_addr, "session:" .. var.cookie_sid, "account:" .. var.http_x_account,
        interval, capacity))

    client:set_keepalive(60000, 64)

    if passed ~= 1 then
        return ngx.exit(429)
    end
end

return _M
