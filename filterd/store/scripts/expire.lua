-- Give every key ARGV[1] more seconds to live, so that abandoned staging clears itself. 0 removes them.
for _, key in ipairs(KEYS) do
  if ARGV[1] == '0' then redis.call('UNLINK', key) else redis.call('EXPIRE', key, ARGV[1]) end
end
