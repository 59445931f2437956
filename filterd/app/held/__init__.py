"""Held mail: keeping it, finding it, releasing it, and telling users of it."""
