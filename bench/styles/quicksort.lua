local function quicksort(xs, low, high)
  if low >= high then return end
  local pivot, i, j = xs[math.floor((low + high) / 2)], low, high
  while i <= j do
    while xs[i] < pivot do i = i + 1 end
    while xs[j] > pivot do j = j - 1 end
    if i <= j then xs[i], xs[j] = xs[j], xs[i] i = i + 1 j = j - 1 end
  end
  quicksort(xs, low, j)
  quicksort(xs, i, high)
end
local seed, check = 1, 0
for _ = 1, 10 do
  local xs = {}
  for i = 1, 200000 do seed = seed * 48271 % 2147483647 xs[i] = seed end
  quicksort(xs, 1, 200000)
  check = check + xs[100000] % 1000
end
print(check)
