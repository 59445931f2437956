-- Take or renew the claim for ARGV[1], for ARGV[2] milliseconds. With 0, give it up.
local claim = KEYS[#KEYS]
if (redis.call('GET', claim) or ARGV[1]) ~= ARGV[1] then return 0 end
if ARGV[2] == '0' then redis.call('DEL', claim) else redis.call('SET', claim, ARGV[1], 'PX', ARGV[2]) end
return 1
