local text = string.rep("the quick brown fox jumps over the lazy dog ", 2000)
local vowels, words, length = 0, 0, 0
for _ = 1, 100 do
  local cipher = {}
  for i = 1, #text do
    local c = text:sub(i, i)
    if c == "a" or c == "e" or c == "o" then vowels = vowels + 1 end
    if c == " " then words = words + 1 else cipher[#cipher + 1] = c end
  end
  length = length + #table.concat(cipher)
end
print(vowels) print(words) print(length)
