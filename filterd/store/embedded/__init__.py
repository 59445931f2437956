"""The private Redis of a site that names no other: running it, and mending its files."""
