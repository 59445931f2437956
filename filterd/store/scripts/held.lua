-- Every change to held mail. held.py describes the keys.
local entries, bodies, listings, news, expiries, gone, reports, sums = unpack(KEYS, #KEYS - 7)
local verb = ARGV[1]

-- An entry's first line has what this script needs. The rest is for filterd alone.
local function parse(id, data)
  if not data then return nil end
  local expires, body, twin, user, domain, words = string.match(data, '^(.-)\t(.-)\t(.-)\t(.-)\t(.-)\t(.-)\n')
  local tail = '\t' .. id .. '\t' .. words
  return {
    id = id, data = data, expires = expires, body = body, uses = 'uses:' .. body, twin = 'twin:' .. twin,
    news = user .. '\t' .. id, listings = {tail, user .. tail, '@' .. domain .. tail},
  }
end
local function find(id) return parse(id, redis.call('HGET', entries, id)) end

-- What Redis spends on them. Its allocator rounds sizes up by an eighth, on average.
local function body_cost(size) return 220 + math.floor(size * 1.125) end
local function entry_cost(entry) return 1100 + math.floor((#entry.data + 3 * #entry.listings[2]) * 1.125) end

local function spend(bytes)
  if redis.call('HINCRBY', sums, 'bytes', string.format('%d', bytes)) == 0 then redis.call('HDEL', sums, 'bytes') end
end

local function keep(entry, body)
  if redis.call('HSETNX', bodies, entry.body, body) == 1 then spend(body_cost(#body)) end
  redis.call('HINCRBY', sums, entry.uses, 1)
  redis.call('HSET', entries, entry.id, entry.data)
  spend(entry_cost(entry))
end

local function list(entry, is_news)
  for _, listing in ipairs(entry.listings) do redis.call('ZADD', listings, 0, listing) end
  if is_news then redis.call('ZADD', news, 0, entry.news) end
  redis.call('ZADD', expiries, entry.expires, entry.id)
  redis.call('HSET', sums, entry.twin, entry.id)
end

local function twin_of(entry) return string.sub(redis.call('HGET', sums, entry.twin) or '', 1, 32) end

local function unlist(entry)
  redis.call('ZREM', listings, unpack(entry.listings))
  redis.call('ZREM', news, entry.news)
  redis.call('ZREM', expiries, entry.id)
  if twin_of(entry) == entry.id then redis.call('HDEL', sums, entry.twin) end
end

local function drop(entry)
  unlist(entry)
  redis.call('ZREM', reports, entry.id)
  redis.call('HDEL', entries, entry.id)
  spend(-entry_cost(entry))
  if redis.call('HINCRBY', sums, entry.uses, -1) == 0 then
    spend(-body_cost(redis.call('HSTRLEN', bodies, entry.body)))
    redis.call('HDEL', bodies, entry.body)
    redis.call('HDEL', sums, entry.uses)
  end
end

local function is_known(id) return redis.call('HEXISTS', entries, id) == 1 or redis.call('ZSCORE', gone, id) end

local verbs = {}

-- The size limit; the oldest ID that can be an earlier try; the body; then IDs and entries. All or none are kept.
function verbs.add()
  local body, new, repeated, seen, cost = ARGV[4], {}, {}, {}, 0
  for i = 5, #ARGV, 2 do
    local entry = parse(ARGV[i], ARGV[i + 1])
    if twin_of(entry) >= ARGV[3] then
      table.insert(repeated, entry)
    elseif not seen[entry.twin] and not is_known(entry.id) then
      table.insert(new, entry)
      seen[entry.twin], cost = true, cost + entry_cost(entry)
    end
  end
  if #new > 0 then
    if redis.call('HEXISTS', bodies, new[1].body) == 0 then cost = cost + body_cost(#body) end
    if tonumber(redis.call('HGET', sums, 'bytes') or 0) + cost > tonumber(ARGV[2]) then return 0 end
  end
  for _, entry in ipairs(new) do
    keep(entry, body)
    list(entry, true)
  end
  -- The earlier try now answers for this one too, so it may no longer be withdrawn.
  for _, entry in ipairs(repeated) do redis.call('HSET', sums, entry.twin, twin_of(entry) .. '!') end
  return 1
end

-- The body; then IDs, entries and states. What is here already, or has been, stays as it is.
function verbs.restore()
  for i = 3, #ARGV, 3 do
    local entry, state = parse(ARGV[i], ARGV[i + 1]), ARGV[i + 2]
    if not is_known(entry.id) then
      if state == 'released' then
        keep(entry, ARGV[2])
        redis.call('ZADD', reports, 0, entry.id)
        redis.call('ZADD', gone, entry.expires, entry.id)
      else
        keep(entry, ARGV[2])
        list(entry, state == 'new')
      end
    end
  end
end

-- The ID, and when a daemon may take over the report.
function verbs.released()
  local entry = redis.call('ZSCORE', expiries, ARGV[2]) and find(ARGV[2])
  if not entry then return end
  unlist(entry)
  redis.call('ZADD', gone, entry.expires, entry.id)
  redis.call('ZADD', reports, ARGV[3], entry.id)
end

-- Run `act` for each ID and expiry in ARGV, and remember the ID until then, so that nothing brings it back.
local function bury(act)
  for i = 2, #ARGV, 2 do
    local entry = find(ARGV[i])
    if not entry or act(entry) then redis.call('ZADD', gone, ARGV[i + 1], ARGV[i]) end
  end
end

function verbs.remove()
  bury(function(entry) drop(entry) return true end)
end

function verbs.withdraw()
  bury(function(entry)
    if redis.call('HGET', sums, entry.twin) ~= entry.id then return false end
    drop(entry)
    return true
  end)
end

function verbs.remove_listed()
  bury(function(entry)
    if not redis.call('ZSCORE', reports, entry.id) then drop(entry) end
    return true
  end)
end

function verbs.expire()
  local due = redis.call('ZRANGEBYSCORE', expiries, '-inf', ARGV[2], 'LIMIT', 0, 200)
  for _, id in ipairs(due) do
    local entry = find(id)
    if entry then drop(entry) else redis.call('ZREM', expiries, id) end
  end
  redis.call('ZREMRANGEBYSCORE', gone, '-inf', ARGV[2])
  return #due
end

-- Now, and when someone else may try it.
function verbs.take_report()
  local id = redis.call('ZRANGEBYSCORE', reports, '-inf', ARGV[2], 'LIMIT', 0, 1)[1]
  if id then redis.call('ZADD', reports, ARGV[3], id) end
  return id
end

function verbs.told()
  for i = 2, #ARGV do redis.call('ZREM', news, ARGV[i]) end
end

return verbs[verb]()
