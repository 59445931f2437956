-- Say that a fold is under way. It only saves work: fold.lua is safe without it.
if ARGV[1] == 'give' then return redis.call('DEL', folding) end
return redis.call('SET', folding, 1, 'NX', 'EX', 60)
