local function entry(i, j) local s = i + j return 1 / (s * (s + 1) / 2 + i + 1) end
local function product(u, flip)
  local v = {}
  for i = 0, #u - 1 do
    local sum = 0
    for j = 0, #u - 1 do sum = sum + (flip and entry(j, i) or entry(i, j)) * u[j + 1] end
    v[i + 1] = sum
  end
  return v
end
local function twice(u) return product(product(u, false), true) end
local function dot(a, b) local sum = 0 for i = 1, #a do sum = sum + a[i] * b[i] end return sum end
local u, v = {}, nil
for i = 1, 1000 do u[i] = 1 end
for _ = 1, 10 do v = twice(u) u = twice(v) end
print(string.format("%.9f", math.sqrt(dot(u, v) / dot(v, v))))
local sum = 0
for i = 0, 2999999 do local t = i * 0.001 sum = sum + math.sin(t) * math.exp(-t * 0.001) end
print(string.format("%.6f", sum))
