local Point = {}
Point.__index = Point
function Point.new(x, y) return setmetatable({ x = x, y = y }, Point) end
function Point:norm() return self.x * self.x + self.y * self.y end
local total = 0
for _ = 1, 2000 do
  local points = {}
  for i = 0, 999 do points[#points + 1] = Point.new(i, i % 7) end
  for _, point in ipairs(points) do total = total + point:norm() end
end
print(string.format("%d", total))
