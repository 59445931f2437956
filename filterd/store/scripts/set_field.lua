-- Set fields of the head, but never create a head.
if redis.call('EXISTS', meta) == 0 then return 0 end
redis.call('HSET', meta, unpack(ARGV))
return 1
