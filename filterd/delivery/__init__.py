"""Where mail goes after the proxy: an SMTP or LMTP server, or a Maildir."""
