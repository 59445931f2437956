"""Reading and editing messages. Pure: no socket, clock, log or metric."""
