require ["copy", "vnd.dovecot.pipe"];
pipe :copy "note-archived";
