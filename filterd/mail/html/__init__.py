"""What a reader sees of an HTML part, and what is kept from them."""

from filterd.mail.html.page import Link, Page, render

__all__ = ["Link", "Page", "render"]
