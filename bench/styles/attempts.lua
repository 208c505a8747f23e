local function checked(n) if n % 100 == 0 then error("hundred", 0) end return n % 7 end
local sum, failures = 0, 0
for i = 0, 9999999 do
  local ok, value = pcall(checked, i)
  if ok then sum = sum + value else failures = failures + 1 end
end
print(sum) print(failures)
