local N = 11
local function safe(placed, column)
  local row = #placed + 1
  for r = 1, row - 1 do
    local apart = math.abs(column - placed[r])
    if apart == 0 or row - r == apart then return false end
  end
  return true
end
local function solve(placed)
  if #placed == N then return 1 end
  local count = 0
  for column = 1, N do
    if safe(placed, column) then
      placed[#placed + 1] = column
      count = count + solve(placed)
      placed[#placed] = nil
    end
  end
  return count
end
print(solve({}) + solve({}) + solve({}))
