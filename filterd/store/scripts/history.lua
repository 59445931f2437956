-- Add, rewrite or expire the records of the history.
-- The index has "NAME<tab>ID" for each name that a record is found under, and "<tab>ID" for every record.
local verb = ARGV[1]
local sizes = redis.call('HMGET', history_sizes, 'records', 'features', 'oldest_features')
local record_bytes, feature_bytes, oldest_features = tonumber(sizes[1] or 0), tonumber(sizes[2] or 0), sizes[3] or ''
local before = record_bytes .. ' ' .. feature_bytes .. ' ' .. oldest_features

-- What Redis spends on a hash field and on an index entry. Its allocator rounds sizes up by an eighth, on average.
local function field_cost(size) return 110 + math.floor(size * 1.125) end
local function entry_cost(name) return 160 + #name end

-- Few calls with many arguments cost Redis much less than many with few. Lua's stack limits how many.
local function call_with(command, key, words)
  for at = 1, #words, 4000 do
    redis.call(command, key, unpack(words, at, math.min(at + 3999, #words)))
  end
end

-- Append a record's index entries to a list, each after `score` if there is one. Returns what the record costs.
local function list_entries(entries, id, record, score)
  -- The names come first, in two arrays. They end where a string opens after an array: no need to parse the rest.
  local fields = cjson.decode(string.sub(record, 1, (string.find(record, '%],"[^,%]]'))) .. ']')
  local cost = field_cost(#record)
  for _, names in ipairs({fields[1], fields[2], {''}}) do
    for _, name in ipairs(names) do
      cost = cost + entry_cost(name)
      if score then entries[#entries + 1] = score end
      entries[#entries + 1] = name .. '\t' .. id
    end
  end
  return cost
end

-- Put a record into the index and the byte count (sign 1), or take it out (sign -1).
local function account(sign, id, record)
  local entries = {}
  record_bytes = record_bytes + sign * list_entries(entries, id, record, sign > 0 and '0')
  call_with(sign > 0 and 'ZADD' or 'ZREM', history_index, entries)
end

local function drop_features(id)
  local size = redis.call('HSTRLEN', history_features, id)
  if redis.call('HDEL', history_features, id) == 1 then feature_bytes = feature_bytes - field_cost(size) end
end

local function replace(id, replacement)
  local record = redis.call('HGET', history, id)
  if record then account(-1, id, record) else redis.call('ZREM', history_index, '\t' .. id) end
  if record and replacement ~= '' then
    redis.call('HSET', history, id, replacement)
    account(1, id, replacement)
  else
    redis.call('HDEL', history, id)
    drop_features(id)
  end
end

local function first_id(from)
  local entry = redis.call('ZRANGEBYLEX', history_index, from, '(\n', 'LIMIT', 0, 1)[1]
  return entry and string.sub(entry, 2)
end

-- Drop one thing that must go, and say whether there was one.
local function expire_one(most, features_keep, too_old)
  local oldest, is_over = first_id('[\t'), record_bytes + feature_bytes > most
  if not oldest then return false end
  local bearer = is_over and feature_bytes > features_keep and first_id('[\t' .. oldest_features)
  if bearer and oldest >= too_old then
    drop_features(bearer)
    oldest_features = bearer .. ' '
  elseif is_over or oldest < too_old then
    replace(oldest, '')
  else
    return false
  end
  return true
end

local more = 0
if verb == 'add' then
  local entries, featured = {}, {}
  for i = 2, #ARGV, 3 do
    local id, record, features = ARGV[i], ARGV[i + 1], ARGV[i + 2]
    if redis.call('HSETNX', history, id, record) == 1 then
      record_bytes = record_bytes + list_entries(entries, id, record, '0')
      if features ~= '' then
        featured[#featured + 1] = id
        featured[#featured + 1] = features
        feature_bytes = feature_bytes + field_cost(#features)
        if id < oldest_features then oldest_features = id end
      end
    end
  end
  call_with('ZADD', history_index, entries)
  call_with('HSET', history_features, featured)
elseif verb == 'rewrite' then
  for i = 2, #ARGV, 2 do
    replace(ARGV[i], ARGV[i + 1])
    -- Those who keep a summary notice a record that has gone, but not one that has changed.
    if sizes[1] and ARGV[i + 1] ~= '' then redis.call('HINCRBY', history_sizes, 'rewrites', 1) end
  end
else
  more = 1
  for _ = 1, 200 do
    if not expire_one(tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]) then
      more = 0
      break
    end
  end
end

if redis.call('EXISTS', history_index) == 0 then
  if sizes[1] then redis.call('DEL', history_sizes) end
elseif before ~= record_bytes .. ' ' .. feature_bytes .. ' ' .. oldest_features then
  redis.call('HSET', history_sizes, 'records', string.format('%d', record_bytes),
    'features', string.format('%d', feature_bytes), 'oldest_features', oldest_features)
end
return verb == 'add' and record_bytes + feature_bytes or more
