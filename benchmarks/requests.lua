-- Replays whole HTTP requests in turn for wrk, with eight fresh hex digits wherever one has "########".
-- Each is preceded in the file by a line with its length. The arguments: the file, a seed, and a pause in milliseconds.
local requests, turn = {}, 0

function init(arguments)
  math.randomseed(tonumber(arguments[2]))
  local file, pause = io.open(arguments[1], "rb"), tonumber(arguments[3])
  for length in file:lines() do
    local text, pieces, start = file:read(tonumber(length)), {}, 1
    repeat
      local mark = text:find("########", start, true)
      pieces[#pieces + 1] = text:sub(start, (mark or 0) - 1)
      start = mark and mark + 8
    until not mark
    requests[#requests + 1] = pieces
  end
  if pause > 0 then
    delay = function() return math.random(0, 2 * pause) end
  end
end

function request()
  turn = turn % #requests + 1
  return table.concat(requests[turn], ("%04x%04x"):format(math.random(0, 0xffff), math.random(0, 0xffff)))
end

function done(summary, latency)
  local errors = summary.errors
  print(("RESULT %d %d %d %d %d %d %d"):format(summary.duration, summary.requests - errors.status, errors.status,
    errors.timeout + errors.read + errors.write + errors.connect,
    latency:percentile(50), latency:percentile(99), latency.max))
end
