-- What the golden Lua recording is of: a loop, and a function that a built-in calls back.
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

while os.clock() < 0.3 do count() end
while os.clock() < 0.6 do order() end
