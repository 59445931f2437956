"""Measure the filter on labelled mail, with the daemon's own reading, tokens and model, and no store."""
