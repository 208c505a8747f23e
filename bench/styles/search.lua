local N, total, factors = 200003, 0, { 2, 3, 7 }
for start = 1, 10 do
  local distance, queue, head = { [start] = 0 }, { start }, 1
  while head <= #queue do
    local node = queue[head]
    head = head + 1
    local far = distance[node] + 1
    for _, factor in ipairs(factors) do
      local following = (node * factor + 1) % N
      if not distance[following] then
        distance[following] = far
        queue[#queue + 1] = following
        total = total + far
      end
    end
  end
end
print(total)
