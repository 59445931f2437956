-- Set one field of the head, but never create a head.
if redis.call('EXISTS', meta) == 0 then return 0 end
redis.call('HSET', meta, ARGV[1], ARGV[2])
return 1
