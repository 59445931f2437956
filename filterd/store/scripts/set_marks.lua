-- ARGV: the time, the time before which marks are dropped, then the marks to set.
redis.call('ZREMRANGEBYSCORE', marks, '-inf', ARGV[2])
for i = 3, #ARGV do redis.call('ZADD', marks, ARGV[1], ARGV[i]) end
