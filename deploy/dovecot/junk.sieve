# Spam goes to the folder that is flagged \Junk. A user who has none gets one named Junk.
require ["envelope", "fileinto", "mailbox", "special-use", "subaddress"];

# The address extension is how the milter marks one recipient of several; see junk_extension.
if anyof (header :is "X-Spam-Flag" "YES", envelope :detail "to" "filterd-junk") {
  fileinto :specialuse "\\Junk" :create "Junk";
  stop;
}
