"""A message's body as plain text, for a person who must decide whether they want it."""

from filterd.mail import html, mime

LONGEST = 100_000


def text(raw: bytes) -> str:
    """Mail programs show the HTML if there is any, so this does too. Attachments are only named."""
    parts = mime.parse(raw).parts
    pages = [html.render(part.text) for part in parts if part.media_type == "text/html"]
    shown = (
        [page.visible for page in pages if page.visible.strip()]
        or [part.text for part in parts if part.media_type != "text/html" and part.text]
        or [page.hidden for page in pages]  # which has all the text of a page too intricate to lay out
    )
    body = "\n\n".join(piece.strip() for piece in shown)[:LONGEST].replace("\r\n", "\n")
    names = "\n".join(f"[{part.filename}]" for part in parts if part.filename)
    return f"{body}\n\n{names}".strip()
