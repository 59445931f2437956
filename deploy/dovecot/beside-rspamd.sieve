# Takes the place of junk.sieve (install --beside) when filterd stays in observe mode after Rspamd or SpamAssassin.
# Mail is junk if either filter says so. Write "allof" for "anyof" to junk only what both call spam.
require ["fileinto", "mailbox", "special-use"];

if anyof (header :is "X-Filterd-Flag" "YES",
          header :is ["X-Spam", "X-Spam-Flag"] "yes") {
  fileinto :specialuse "\\Junk" :create "Junk";
  stop;
}
