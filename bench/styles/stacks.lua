local open, deepest, sum = {}, 0, 0
for i = 0, 2999999 do
  if i * i % 5 == 1 or #open == 0 then open[#open + 1] = i else sum = sum + open[#open] open[#open] = nil end
  deepest = math.max(deepest, #open)
end
print(deepest) print(string.format("%d", sum))
local ring, bottom = {}, 1
for i = 1, 100 do ring[i] = i end
for _ = 1, 5000000 do ring[bottom] = (ring[bottom] + 1) % 1000 bottom = bottom % 100 + 1 end
sum = 0
for i = 1, 100 do sum = sum + ring[i] end
print(sum)
sum = 0
for i = 0, 999999 do local context = { i * 2 } sum = sum + context[#context] end
print(string.format("%d", sum))
