local Shape = { label = 7 }
Shape.__index = Shape
function Shape:scaled(factor) return self:area() * factor end
local Square = setmetatable({}, Shape)
Square.__index = Square
function Square:area() return self.side * self.side end
function Square:grow() self.side = (self.side + 1) % 100 end
local Strip = setmetatable({}, Shape)
Strip.__index = Strip
function Strip:area() return self.length * 2 end
function Strip:grow() self.length = (self.length + 3) % 50 end
local square, strip = setmetatable({ side = 2 }, Square), setmetatable({ length = 3 }, Strip)
local total = 0
for i = 0, 4999999 do
  square:grow()
  strip:grow()
  total = total + (i % 2 == 0 and square or strip):scaled(3)
end
print(total)
