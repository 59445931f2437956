require "editheader";
addheader "X-Site-Sieve" "second";
