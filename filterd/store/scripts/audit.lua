-- Add an entry to a log of who did what, and drop those past its length or its age.
local log = KEYS[#KEYS]
redis.call('XADD', log, 'MAXLEN', ARGV[2], '*', 'entry', ARGV[1])
redis.call('XTRIM', log, 'MINID', ARGV[3])
