-- For wrk with one thread: sends a file's NUL-separated requests round and round.

local requests = {}
local sent = 0

function init(args)
    for text in assert(io.open(args[1], "rb")):read("*a"):gmatch("%Z+") do
        requests[#requests + 1] = text
    end
end

function request()
    sent = sent + 1
    return requests[sent % #requests + 1]
end

function done(summary, latency)
    print("\nrefused " .. summary.errors.status .. " p99 " .. latency:percentile(99))
end
