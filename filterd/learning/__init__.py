"""Keep this process's model level with the store, and turn reports into lessons."""
