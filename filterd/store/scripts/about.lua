-- The last change ID, and every lesson on the messages whose identities are in ARGV.
local found = {}
for _, identity in ipairs(ARGV) do
  found[#found + 1] = redis.call('HGET', lessons, identity)
  local prefix = 'about\t' .. identity
  for _, entry in ipairs(redis.call('ZRANGEBYLEX', catalog, '[' .. prefix .. '\t', '(' .. prefix .. '\n')) do
    found[#found + 1] = redis.call('HGET', lessons, string.sub(entry, #prefix + 2))
  end
end
return {redis.call('HGET', meta, 'tag') or '', found}
