-- Change fields of the lists or the correspondents, all or none, and tell the workers.
-- ARGV: the table's name, then each field, its new value (empty removes it) and the one expected ("*" is any).
local hash, index, changes = KEYS[#KEYS - 2], KEYS[#KEYS - 1], KEYS[#KEYS]
if redis.call('HEXISTS', meta, 'epoch') == 0 or redis.call('HEXISTS', meta, 'lost') == 1 then return -2 end
for i = 2, #ARGV, 3 do
  if ARGV[i + 2] ~= '*' and (redis.call('HGET', hash, ARGV[i]) or '') ~= ARGV[i + 2] then return -1 end
end
local changed = {}
for i = 2, #ARGV, 3 do
  local field, value = ARGV[i], ARGV[i + 1]
  if (redis.call('HGET', hash, field) or '') ~= value then
    changed[#changed + 1] = field
    if value == '' then
      redis.call('HDEL', hash, field)
      if ARGV[1] == 'lists' then redis.call('ZREM', index, field) end
    else
      redis.call('HSET', hash, field, value)
      if ARGV[1] == 'lists' then redis.call('ZADD', index, 0, field) end
    end
  end
end
if #changed > 0 then
  redis.call('XADD', changes, 'MAXLEN', '~', 1000, '*', 'table', ARGV[1], 'fields', cjson.encode(changed))
end
return #changed
