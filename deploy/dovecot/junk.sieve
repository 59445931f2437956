# Spam goes to the folder that is flagged \Junk. A user who has none gets one named Junk.
require ["fileinto", "mailbox", "special-use"];

if header :is "X-Spam-Flag" "YES" {
  fileinto :specialuse "\\Junk" :create "Junk";
  stop;
}
