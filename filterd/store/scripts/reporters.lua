-- Up to ARGV[2] of the names that lessons were taught under, from the index entry ARGV[1] on.
local names, from = {}, ARGV[1]
while #names < tonumber(ARGV[2]) do
  local entry = redis.call('ZRANGEBYLEX', catalog, from, '(by\n', 'LIMIT', 0, 1)[1]
  if not entry then break end
  names[#names + 1] = string.match(entry, '^by\t([^\t]*)')
  from = '(by\t' .. names[#names] .. '\n'
end
return names
