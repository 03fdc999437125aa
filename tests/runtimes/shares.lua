-- Spends unequal times in a loop, under a sort and under a substitution. With a second argument,
-- it prints how often LuaJIT's own profiler has found each of the three.
local seconds, profile = tonumber(arg[1]), require("jit.profile")

local function count()
  local sum = 0
  for i = 1, 20000 do sum = (sum * 17 + i) % 10007 end
  return sum
end

local function before(a, b)
  return a % 89 < b % 89
end

local function order()
  local items = {}
  for i = 1, 400 do items[i] = i * 613 end
  table.sort(items, before)
end

local function capital(word)
  return word:sub(1, 1):upper() .. word:sub(2)
end

local function title()
  string.rep("a few words ", 100):gsub("%a+", capital)
end

local counts = { count = 0, order = 0, title = 0 }

if arg[2] then
  profile.start("fi1", function(thread, samples)
    for name in profile.dumpstack(thread, "f;", 100):gmatch("[^;]+") do
      if counts[name] then counts[name] = counts[name] + samples end
    end
  end)
end
local start = os.clock()
while os.clock() < start + 0.2 * seconds do count() end
while os.clock() < start + 0.7 * seconds do order() end
while os.clock() < start + seconds do title() end
profile.stop()
for name, samples in pairs(counts) do print(name, samples) end
