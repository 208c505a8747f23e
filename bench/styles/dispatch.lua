local floor = math.floor
local operations = {
  function(x) return x + 1 end, function(x) return x * 3 end, function(x) return x + 7 end,
  function(x) return floor(x / 2) end, function(x) return x * 5 end, function(x) return math.abs(x - 1) end,
  function(x) return x + x % 13 end, function(x) return x + 11 end, function(x) return x % 9 end,
  function(x) return x + x end, function(x) return math.max(x, 100) end, function(x) return math.min(x, 5000) end,
}
local program = {}
for i = 1, 1000 do program[i] = (i * i % 17 + i) % 12 + 1 end
local x = 1
for _ = 1, 20000 do
  for _, code in ipairs(program) do x = operations[code](x) % 1000003 end
end
print(x)
