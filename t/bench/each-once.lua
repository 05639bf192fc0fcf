-- For wrk with one thread: sends each NUL-separated request of a file once.

local requests = {}
local answered = 0
local expected

-- wrk asks for one request to inspect, and does not send it.
local sent = -1

function init(args)
    for text in assert(io.open(args[1], "rb")):read("*a"):gmatch("%Z+") do
        requests[#requests + 1] = text
    end
    requests[0] = requests[1]
    expected = tonumber(args[2])
end

function request()
    sent = sent + 1
    return requests[sent] or ""
end

function response(status)
    if status ~= expected then
        io.stderr:write("a request was answered with ", status, "\n")
        os.exit(1)
    end

    answered = answered + 1
    if answered == #requests then
        print("\nanswered " .. answered)
        os.exit(0)
    end
end
