-- The writes of a login. ARGV[2] says how many of the last keys are this call's own.
local verb, own = ARGV[1], {unpack(KEYS, #KEYS - ARGV[2] + 1)}

if verb == 'ticket' then
  local whose, ticket, most = ARGV[3], ARGV[4], ARGV[5]
  redis.call('ZADD', own[1], 0, ticket)
  local older = redis.call('ZREVRANGEBYLEX', own[1], '(' .. whose .. '\n', '[' .. whose .. '\t', 'LIMIT', most, -1)
  for _, one in ipairs(older) do
    if one ~= ticket then redis.call('ZREM', own[1], one) end
  end
elseif verb == 'attempt' then
  for i, key in ipairs(own) do
    if tonumber(redis.call('GET', key) or 0) >= tonumber(ARGV[3 + i]) then
      return math.max(1, redis.call('TTL', key))
    end
  end
  for _, key in ipairs(own) do
    if redis.call('INCR', key) == 1 then redis.call('EXPIRE', key, ARGV[3]) end
  end
else
  for _, key in ipairs(own) do
    if redis.call('DECR', key) <= 0 then redis.call('DEL', key) end
  end
end
return 0
