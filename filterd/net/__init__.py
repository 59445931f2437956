"""Byte streams with deadlines, for the doors and the next hop alike."""
