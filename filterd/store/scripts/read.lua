-- The head, and consecutive journal entries from change ARGV[1] up to about ARGV[2] bytes.
local change, room = tonumber(ARGV[1]), tonumber(ARGV[2])
local entries = {}
while room > 0 do
  local entry = redis.call('XRANGE', journal, change .. '-0', change .. '-0')[1]
  if not entry then break end
  local fields = entry[2]
  entries[#entries + 1] = {fields[2], fields[4], fields[6]}
  change, room = change + 1, room - #fields[6] - 1000
end
return {redis.call('HGETALL', meta), entries}
