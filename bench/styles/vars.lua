Seed, X, Furthest = 1, 0, 0
local function next_random() Seed = Seed * 48271 % 2147483647 return Seed end
for _ = 1, 30000000 do
  X = X + next_random() % 3 - 1
  Furthest = math.max(Furthest, math.abs(X))
end
print(X) print(Furthest)
