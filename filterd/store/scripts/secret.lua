-- The signing secret, which becomes ARGV[1] if there is none. A full Redis must still release mail.
local secret = KEYS[#KEYS]
redis.call('SET', secret, ARGV[1], 'NX')
return redis.call('GET', secret)
