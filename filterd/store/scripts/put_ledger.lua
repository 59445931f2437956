-- Replace a user's ledger, if it still starts as the caller expects. ARGV: the user, that start, the new ledger.
if string.sub(redis.call('HGET', ledgers, ARGV[1]) or '', 1, 8) ~= ARGV[2] then return 0 end
return redis.call('HSET', ledgers, ARGV[1], ARGV[3])
