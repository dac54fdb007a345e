-- Posts orders that differ only in their number.
-- Arguments: the text before the number, the text after it, the first number, and how many threads there are.

local threads = {}
local before, after, step

function setup(thread)
  thread:set("offset", #threads)
  table.insert(threads, thread)
end

function init(args)
  local body = args[1] .. "0000000000" .. args[2]
  local whole = wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body)
  before, after = whole:sub(1, #whole - #args[2] - 10), args[2]
  number, step = tonumber(args[3]) + offset, tonumber(args[4])
end

function request()
  number = number + step
  return before .. string.format("%010d", number) .. after
end

function done(summary, latency)
  local highest, errors = 0, summary.errors
  for _, thread in ipairs(threads) do
    highest = math.max(highest, thread:get("number"))
  end
  local unanswered = errors.connect + errors.read + errors.write + errors.timeout
  print(string.format("result %d %d %d %d %d", summary.requests, errors.status, unanswered, latency:percentile(99), highest + 1))
end
