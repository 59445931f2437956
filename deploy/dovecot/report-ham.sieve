require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables"];

# Deleting junk does not say that it was wanted. Add the names that your users' clients give Trash.
if environment :matches "imap.mailbox"
    ["Trash", "Trash?*", "*.Trash", "*/Trash", "*Deleted*", "Bin", "已删除*", "已刪除*", "垃圾*",
     "Papierkorb", "Corbeille", "Papelera", "Junk", "Junk?*", "Spam", "*.Spam", "*.Junk"] {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "filterd-report" ["ham", "${1}"];
}
