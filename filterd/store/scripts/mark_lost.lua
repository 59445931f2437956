-- Say that the model has vanished, unless an administrator has just put one in place.
if redis.call('HEXISTS', meta, 'switched') == 0 then redis.call('HSET', meta, 'lost', 1) end
