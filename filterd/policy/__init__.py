"""From a score to a verdict, an action and headers. Pure: no socket, clock, log or metric."""
