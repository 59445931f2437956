-- Whether the primary ARGV[1] has, or has had, a replica. ARGV[2] is how many it has now.
local replicated = KEYS[#KEYS]
if ARGV[2] ~= '0' then redis.call('SET', replicated, ARGV[1]) end
return redis.call('GET', replicated) == ARGV[1]
