-- luajit points.lua SECONDS WORK [PRINT_RECORDING] reaches a system call in many ways, each after
-- WORK additions. Its argument is minus the point's number. The first round prints the tracebacks.
local ffi = require("ffi")
ffi.cdef [[
int getpgid(int);
void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
]]

local work = tonumber(arg[2])
local is_first_round, resumers = true, ""

-- The calls above this one as CHUNK:FIRST_LINE:LINE, the innermost first.
local function calls()
  local level, text = 2, ""
  for entry in debug.traceback("", level):gmatch("\n\t([^\n]*)") do
    local chunk, line = entry:match("^(.-):(%d+): in ")
    local first_line = debug.getinfo(level, "S").linedefined
    if chunk then text = text .. ("%s:%d:%d;"):format(chunk, first_line, line) end
    level = level + 1
  end
  return text .. resumers
end

local function point(number)
  local sum = 0
  for i = 1, work do sum = sum + i % 7 end
  if is_first_round then print(number, calls()) end ffi.C.getpgid(-number)
  return sum
end

local function plain(number)
  return point(number) + 1
end

local function tail(number)
  return plain(number)
end

local function variable(number, ...)
  return select("#", ...) + plain(number)
end

local function recursive(depth)
  return 1 + (depth == 0 and point(4) or recursive(depth - 1))
end

local magic = setmetatable({}, {
  __index = function(_, number) return point(number) + 1 end,
  __newindex = function(_, number) point(number) end,
  __add = function(_, number) return point(number) + 1 end,
  __concat = function(_, number) return point(number) + 1 end,
  __call = function(_, number) return point(number) + 1 end,
})

local function handler()
  point(12)
end

local function fail()
  error("on purpose")
end

local function before(a, b)
  point(13)
  return a < b
end

local function replace(word)
  point(14)
  return word
end

local compare = ffi.cast("int (*)(const void *, const void *)", function()
  point(15)
  return 0
end)

local function call_c()
  ffi.C.qsort(ffi.new("int[2]"), 2, 4, compare)
end
jit.off(call_c) -- C may not call back into a trace

local function resume(thread)
  local outer = resumers
  if is_first_round then resumers = calls() end assert(coroutine.resume(thread))
  resumers = outer
end

local inner = coroutine.create(function()
  while true do
    plain(17)
    coroutine.yield()
  end
end)

local outer = coroutine.create(function()
  while true do
    pcall(plain, 16)
    resume(inner)
    coroutine.yield()
  end
end)

local function finalize()
  point(18)
end

local function collect()
  ffi.gc(ffi.new("int[1]"), finalize)
  collectgarbage()
end

local source = "local point = ...\nreturn function(number)\n  point(number)\nend"
local namesakes = { load(source, "@auth/handler.lua")(point), load(source, "@log/handler.lua")(point) }

local function round(count)
  plain(1)
  tail(2)
  variable(3, "a", "b")
  recursive(5)
  magic[6] = magic[5]
  local _ = magic + 7
  _ = magic .. 8
  magic(9)
  pcall(plain, 10)
  xpcall(variable, print, 11, "a")
  xpcall(fail, handler)
  table.sort({ 2, 1 }, before)
  string.gsub("word", "%w+", replace)
  call_c()
  resume(outer)
  if count % 16 == 0 then collect() end
  namesakes[1](19)
  namesakes[2](20)
end

local count, deadline = 0, os.clock() + tonumber(arg[1])
while os.clock() < deadline do
  round(count)
  count, is_first_round = count + 1, false
end

-- The lines in a trace are read from the live process, which must outlast its last point's sample.
if arg[3] and jit.status() then
  ffi.C.getpgid(-256)
  os.execute(("until %s 2>&1 | grep -q ffffff00$; do sleep 0.2; done"):format(arg[3]))
end
