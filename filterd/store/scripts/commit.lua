-- Store one change. ARGV[1] is the plan, ARGV[2] the encoded steps.
-- A script cannot roll back, so everything is checked before the first write.
local plan, steps = cjson.decode(ARGV[1]), ARGV[2]
local epoch, previous, change, format = unpack(redis.call('HMGET', meta, 'epoch', 'tag', 'change', 'format'))

if format and tonumber(format) > plan.readable then return {'head', redis.call('HGETALL', meta)} end
if redis.call('HEXISTS', meta, 'lost') == 1 then return {'lost'} end
if (epoch or '') ~= plan.epoch then return {'conflict'} end
if not epoch and redis.call('EXISTS', lessons, catalog, tables, journal) > 0 then return {'damaged'} end
for name, value in pairs(plan.terms) do
  if (redis.call('HGET', meta, name) or '') ~= value then return {'conflict'} end
end
for key, revision in pairs(plan.expected) do
  if string.sub(redis.call('HGET', lessons, key) or '', 1, 16) ~= revision then return {'conflict'} end
end
for _, ceiling in ipairs(plan.ceilings) do
  if redis.call('ZLEXCOUNT', catalog, ceiling[1], ceiling[2]) > ceiling[3] then return {'conflict'} end
end
local reporter, limit, reports = unpack(plan.rate)
if reporter and (redis.call('HGET', rates, reporter) or 0) + reports > limit then return {'rate'} end
-- These fail now, rather than half way, if another program put something else under our names.
redis.call('ZCARD', catalog)
redis.call('ZCARD', reporters)

change = (change or 0) + 1
redis.call('XADD', journal, change .. '-0', 'previous', previous or '', 'tag', plan.change_id, 'steps', steps)
redis.call('HSET', meta, 'format', math.max(plan.format, tonumber(format or 1)),
  'epoch', epoch or plan.change_id, 'change', change, 'tag', plan.change_id,
  'previous', previous or '')
redis.call('HINCRBY', meta, 'journal_bytes', #steps)
for name, value in pairs(plan.fields) do redis.call('HSET', meta, name, value) end

for _, write in ipairs(plan.writes) do
  local sign, key, first, last, entries = unpack(write)
  if sign > 0 then
    redis.call('HSET', lessons, key, string.sub(steps, first, last))
    for _, entry in ipairs(entries) do redis.call('ZADD', catalog, 0, entry) end
  else
    redis.call('HDEL', lessons, key)
    redis.call('ZREM', catalog, unpack(entries))
  end
end

for name, by in pairs(plan.totals) do
  if redis.call('HINCRBY', meta, name, by) == 0 then redis.call('HDEL', meta, name) end
end
for name, by in pairs(plan.reporters) do
  if tonumber(redis.call('ZINCRBY', reporters, by, name)) <= 0 then redis.call('ZREM', reporters, name) end
end
if reporter then
  redis.call('HINCRBY', rates, reporter, reports)
  redis.call('EXPIRE', rates, 3600, 'NX')
end
return {'head', redis.call('HGETALL', meta)}
