local function insert(node, key)
  if not node then return { key = key, left = false, right = false } end
  local side = key < node.key and "left" or "right"
  node[side] = insert(node[side], key)
  return node
end
local function height(node) return node and math.max(height(node.left), height(node.right)) + 1 or 0 end
local seed, total = 1, 0
for _ = 1, 60 do
  local root = false
  for _ = 1, 20000 do seed = seed * 48271 % 2147483647 root = insert(root, seed) end
  total = total + height(root)
end
print(total)
