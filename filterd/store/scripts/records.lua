-- Add, expire or remove message records. The index has "USER<tab>ID" for each recipient, and "<tab>ID".
local verb, record_overhead, entry_overhead = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local bytes = tonumber(redis.call('GET', record_bytes) or 0)

-- Put a record into the index and the byte count (sign 1), or take it out (sign -1).
local function account(sign, id, record, feature_bytes)
  local users = cjson.decode(record).users
  users[#users + 1] = ''
  -- The allocator rounds sizes up by as much as a quarter.
  local cost = record_overhead + math.floor((#record + feature_bytes) * 1.25)
  for _, user in ipairs(users) do
    cost = cost + entry_overhead + #user
    if sign > 0 then
      redis.call('ZADD', record_index, 0, user .. '\t' .. id)
    else
      redis.call('ZREM', record_index, user .. '\t' .. id)
    end
  end
  bytes = bytes + sign * cost
end

local function remove(id, replacement)
  local record = redis.call('HGET', records, id)
  if not record then return redis.call('ZREM', record_index, '\t' .. id) end
  local feature_bytes = redis.call('HSTRLEN', record_features, id)
  account(-1, id, record, feature_bytes)
  if replacement ~= '' then
    redis.call('HSET', records, id, replacement)
    account(1, id, replacement, feature_bytes)
  else
    redis.call('HDEL', records, id)
    redis.call('HDEL', record_features, id)
  end
end

local before, more = bytes, 0
if verb == 'add' then
  for i = 4, #ARGV, 3 do
    if redis.call('HSETNX', records, ARGV[i], ARGV[i + 1]) == 1 then
      redis.call('HSET', record_features, ARGV[i], ARGV[i + 2])
      account(1, ARGV[i], ARGV[i + 1], #ARGV[i + 2])
    end
  end
elseif verb == 'remove' then
  for i = 4, #ARGV, 2 do remove(ARGV[i], ARGV[i + 1]) end
else
  local oldest = redis.call('ZRANGEBYLEX', record_index, '[\t', '(\n', 'LIMIT', 0, 300)
  if #oldest == 0 then return redis.call('DEL', record_bytes) * 0 end
  more = 1
  for _, entry in ipairs(oldest) do
    local id = string.sub(entry, 2)
    if bytes <= tonumber(ARGV[4]) and id >= ARGV[5] then
      more = 0
      break
    end
    remove(id, '')
  end
end
if bytes ~= before then redis.call('SET', record_bytes, string.format('%d', bytes)) end
return verb == 'add' and bytes or more
