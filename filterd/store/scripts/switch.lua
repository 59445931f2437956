-- Put a staged model in the place of the live one, at once. The staged keys follow ours in KEYS.
-- ARGV: the live change ID that the caller expects, or "any"; then the new epoch and format; then fields to set.
if ARGV[1] ~= 'any' and (redis.call('HGET', meta, 'tag') or '') ~= ARGV[1] then return 0 end
local settings = {'paused', 'budget', 'budget_before', 'model'}
local kept = redis.call('HMGET', meta, unpack(settings))
local half = #KEYS / 2
for i = 1, half do
  local key = KEYS[i]
  if key == meta or key == lessons or key == catalog or key == tables or key == journal or key == reporters then
    redis.call('UNLINK', key)
    if redis.call('EXISTS', KEYS[half + i]) == 1 then
      redis.call('RENAME', KEYS[half + i], key)
      redis.call('PERSIST', key)
    end
  end
end
redis.call('HSET', meta, 'epoch', ARGV[2], 'format', ARGV[3], 'switched', 1)
for i, name in ipairs(settings) do
  if kept[i] then redis.call('HSET', meta, name, kept[i]) end
end
if #ARGV > 3 then redis.call('HSET', meta, unpack(ARGV, 4)) end
return 1
