-- Replays request templates for wrk, with a fresh random UUID wherever a template has "@",
-- and one shared by the whole request wherever it has "$".
-- The file has a template a line: path, token and body, separated by tabs.
local templates = {}

function init(arguments)
  math.randomseed(tonumber(arguments[2]))
  for line in io.lines(arguments[1]) do
    local path, token, body = line:match("([^\t]+)\t([^\t]+)\t(.+)")
    local pieces, marks = {}, {}
    for piece, mark in (body .. "@"):gmatch("([^@$]*)([@$])") do
      pieces[#pieces + 1] = piece
      pieces[#pieces + 1] = ""
      marks[#pieces] = mark
    end
    local headers = { ["Authorization"] = "Bearer " .. token, ["Content-Type"] = "application/json" }
    templates[#templates + 1] = { path = path, headers = headers, pieces = pieces, marks = marks }
  end
end

local function bits(count) return math.random(0, 2 ^ count - 1) end

local function uuid()
  return ("%04x%04x-%04x-4000-8000-00000%07x"):format(bits(16), bits(16), bits(16), bits(28))
end

function request()
  local template = templates[math.random(#templates)]
  local pieces, shared = template.pieces, uuid()
  for slot = 2, #pieces - 2, 2 do
    pieces[slot] = template.marks[slot] == "$" and shared or uuid()
  end
  return wrk.format("POST", template.path, template.headers, table.concat(pieces))
end

function done(summary, latency)
  local errors = summary.errors
  print(("RESULT %d %d %d %d"):format(summary.duration, latency:percentile(50), latency:percentile(99),
    errors.status + errors.timeout + errors.read + errors.write))
end
