local N = 64
local function cell(grid, y, x) return grid[(y + N - 1) % N + 1][(x + N - 1) % N + 1] end
local grid = {}
for y = 1, N do
  grid[y] = {}
  for x = 1, N do grid[y][x] = (x * x + y * y * y + x * y) % 7 % 2 end
end
for _ = 1, 600 do
  local following = {}
  for y = 1, N do
    local row = {}
    for x = 1, N do
      local around = 0
      for dy = -1, 1 do for dx = -1, 1 do around = around + cell(grid, y + dy, x + dx) end end
      row[x] = (around == 3 or around == 4 and cell(grid, y, x) == 1) and 1 or 0
    end
    following[y] = row
  end
  grid = following
end
local alive = 0
for y = 1, N do for x = 1, N do alive = alive + grid[y][x] end end
print(alive)
