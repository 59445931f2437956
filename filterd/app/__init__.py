"""What can be done with filterd. Listeners and commands call only this layer."""
