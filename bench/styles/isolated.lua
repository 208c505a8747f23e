local function common(a, b)
  local n, above = #b, {}
  for j = 1, n + 1 do above[j] = 0 end
  for _, x in ipairs(a) do
    local row = { 0 }
    for j = 1, n do
      if b[j] == x then row[j + 1] = above[j] + 1 else row[j + 1] = math.max(row[j], above[j + 1]) end
    end
    above = row
  end
  return above[n + 1]
end
local total = 0
for round = 1, 1000 do
  local a, b = {}, {}
  for i = 1, 200 do a[i] = (i * i + round) % 11 b[i] = i * round % 11 end
  total = total + select(2, pcall(common, a, b))
end
print(total)
