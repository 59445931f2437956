"""The two SMTP listeners: the proxy that mail passes through, and the one that takes reports."""
