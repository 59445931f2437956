"""What the site knows of who writes to it: its lists, its users' correspondents, and senders' records."""
