"""Check, learn, forget: the one API that every door calls."""
