local function vector(x, y) return { x = x, y = y } end
local function plus(a, b) return vector(a.x + b.x, a.y + b.y) end
local function times_by(a, k) return vector(a.x * k, a.y * k) end
local function divide(a, b) return { math.floor(a / b), a % b } end
local place, speed, digits = vector(0, 0), vector(1, 0.5), 0
for i = 0, 4999999 do
  speed = plus(speed, times_by(place, -0.001))
  place = plus(place, times_by(speed, 0.001))
  local parts = divide(i, 10)
  digits = digits + parts[1] + parts[2]
end
print(string.format("%.6f", place.x)) print(string.format("%d", digits))
