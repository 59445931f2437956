# Runs for every message that an IMAP client copies, moves or appends. filterd knows what each folder is for.
require ["environment", "imapsieve", "special-use", "variables", "vnd.dovecot.execute", "vnd.dovecot.imapsieve"];

if environment :matches "imap.mailbox" "*" { set "to" "${1}"; }
if    specialuse_exists "${to}" "\\Junk"    { set "to_use" "\\Junk"; }
elsif specialuse_exists "${to}" "\\Trash"   { set "to_use" "\\Trash"; }
elsif specialuse_exists "${to}" "\\Sent"    { set "to_use" "\\Sent"; }
elsif specialuse_exists "${to}" "\\Drafts"  { set "to_use" "\\Drafts"; }
elsif specialuse_exists "${to}" "\\Archive" { set "to_use" "\\Archive"; }
elsif specialuse_exists "${to}" "\\All"     { set "to_use" "\\All"; }

if allof (environment :is "imap.cause" "COPY", environment :matches "vnd.dovecot.mailbox-from" "*") {
  set "from" "${1}";
  if    specialuse_exists "${from}" "\\Junk"    { set "from_use" "\\Junk"; }
  elsif specialuse_exists "${from}" "\\Trash"   { set "from_use" "\\Trash"; }
  elsif specialuse_exists "${from}" "\\Sent"    { set "from_use" "\\Sent"; }
  elsif specialuse_exists "${from}" "\\Drafts"  { set "from_use" "\\Drafts"; }
  elsif specialuse_exists "${from}" "\\Archive" { set "from_use" "\\Archive"; }
  elsif specialuse_exists "${from}" "\\All"     { set "from_use" "\\All"; }
}

# The message is read only if the move can teach. As tests, the calls cannot fail the script.
if allof (execute :output "answer" "filterd-move" ["ask", "${to}", "${to_use}", "${from}", "${from_use}"],
          string :contains "${answer}" "needed",
          execute :pipe "filterd-move" ["tell", "${to}", "${to_use}", "${from}", "${from_use}"]) {
  stop;
}
