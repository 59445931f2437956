"""Make text that came from a file or a message safe to show."""


def printable(text: str) -> str:
    """Control characters could drive a terminal or reorder a line, and stray bytes cannot be encoded."""
    return "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in text)
