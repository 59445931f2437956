"""From a message to its features. Pure: no socket, clock, log or metric."""

from filterd.tokens.tokenizer import Reading, Tokenizer

__all__ = ["Reading", "Tokenizer"]
