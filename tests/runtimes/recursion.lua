-- Calls a function that is never more than six calls deep, for as many seconds as its argument says.
local function descend(depth)
  return 1 + (depth == 0 and 0 or descend(depth - 1))
end

local stop = os.clock() + tonumber(arg[1])
while os.clock() < stop do
  for _ = 1, 10000 do descend(5) end
end
