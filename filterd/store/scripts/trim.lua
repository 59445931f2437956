-- Drop the journal up to a change, if every shard has it.
-- Redis 8 counts the garbage of earlier scripts against maxmemory, and a fold should give memory back.
collectgarbage()
local change, change_id, shards = tonumber(ARGV[1]), ARGV[2], tonumber(ARGV[3])
if redis.call('EXISTS', meta) == 0 then return 0 end
for number = 0, shards - 1 do
  if redis.call('HGET', tables, 'mark' .. number) ~= change .. ' ' .. change_id then return 0 end
end
redis.call('XTRIM', journal, 'MINID', (change + 1) .. '-0')
local bytes = 0
for _, entry in ipairs(redis.call('XRANGE', journal, '-', '+')) do bytes = bytes + #entry[2][6] end
redis.call('HSET', meta, 'journal_bytes', bytes)
return 1
