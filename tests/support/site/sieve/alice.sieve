require ["fileinto", "mailbox", "variables"];
if exists "List-Id" { fileinto :create "Lists"; }
