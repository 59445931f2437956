"""Look an installation over, with the daemon's own code, and say how to mend what is wrong."""
