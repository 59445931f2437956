"""Byte streams with deadlines, for the listeners and the next hop alike."""
