-- Replace some shards, if each is still the one that was read and the journal still has the target change.
-- ARGV: the target's number and change ID, then each shard's number, old mark and new data.
local change, change_id = ARGV[1], ARGV[2]
local entry = redis.call('XRANGE', journal, change .. '-0', change .. '-0')[1]
if not entry or entry[2][4] ~= change_id then return 0 end
for i = 3, #ARGV, 3 do
  local number, old_mark, data = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  if (redis.call('HGET', tables, 'mark' .. number) or '0 ') ~= old_mark then return 0 end
  redis.call('HINCRBY', meta, 'table_bytes', #data - redis.call('HSTRLEN', tables, 'shard' .. number))
  redis.call('HSET', tables, 'shard' .. number, data, 'mark' .. number, change .. ' ' .. change_id)
end
return 1
