require "editheader";
addheader "X-Site-Sieve" "first";
