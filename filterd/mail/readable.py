"""A message's body as plain text, for a person who must decide whether they want it."""

from filterd.mail import body, mime

LONGEST = 100_000


def text(raw: bytes) -> str:
    """What a mail program shows. Attachments are only named, unless there is nothing else to read."""
    message = mime.parse(raw)
    content = body.read(message)
    # The hidden text has all the words of a page that is too intricate to lay out.
    shown = content.shown or content.passed_over or content.offered or content.hidden
    words = "\n\n".join(piece.strip() for piece in shown)[:LONGEST].replace("\r\n", "\n")
    names = "\n".join(f"[{part.filename}]" for part in message.parts if part.filename)
    return f"{words}\n\n{names}".strip()
