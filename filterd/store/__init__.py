"""The only code that knows Redis. docs/store.md describes the keys and formats."""
