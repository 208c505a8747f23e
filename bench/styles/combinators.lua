local function compose(f, g) return function(x) return g(f(x)) end end
local function adder(n) return function(x) return x + n end end
local function again(x, n, f) if n == 0 then return x end return again(f(x), n - 1, f) end
local total = 0
for round = 0, 19999 do
  local chain = function(x) return x end
  for k = 1, 20 do chain = compose(chain, k % 2 == 0 and adder(k + round) or function(x) return x * 3 % 10007 end) end
  total = total + again(round, 20, chain)
end
print(total)
