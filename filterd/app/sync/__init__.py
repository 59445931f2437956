"""A pass over the users' mailboxes, which learns from them and takes campaigns back."""
