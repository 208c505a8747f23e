local function gcd(a, b) while b ~= 0 do a, b = b, a % b end return a end
local function ackermann(m, n)
  if m == 0 then return n + 1 end
  if n == 0 then return ackermann(m - 1, 1) end
  return ackermann(m - 1, ackermann(m, n - 1))
end
local sum = 0
for i = 1, 3000000 do sum = sum + gcd(i, 360360) end
print(sum)
sum = 0
for _ = 1, 40 do sum = sum + ackermann(3, 7) end
print(sum)
