-- Replace one shard, if it is still the one that was read and the journal still has the target change.
local number, old_mark, change, tag, data = unpack(ARGV)
local entry = redis.call('XRANGE', journal, change .. '-0', change .. '-0')[1]
if not entry or entry[2][4] ~= tag then return 0 end
if (redis.call('HGET', tables, 'mark' .. number) or '0 ') ~= old_mark then return 0 end
redis.call('HINCRBY', meta, 'table_bytes', #data - redis.call('HSTRLEN', tables, 'shard' .. number))
redis.call('HSET', tables, 'shard' .. number, data, 'mark' .. number, change .. ' ' .. tag)
return 1
