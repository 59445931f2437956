"""The passages that tell how a message is built, and where it leads."""

from filterd.mail import links, mime
from filterd.mail.body import Body
from filterd.mail.links import Host

MAX_HOSTS = 20
MAX_LINKS = 200
MAX_TYPES = 12
CAPTION = 15  # Words, up to which a message with a picture is only that picture.


def passages(parts: list[mime.Part], defects: set[str], body: Body) -> list[tuple[str, bytes]]:
    # Charsets and transfer encodings are left out: they tell the language, not the intent.
    found = [("part", " ".join([part.media_type for part in parts[:MAX_TYPES]]).encode())]
    for defect in sorted(defects):
        found.append(("defect", defect.encode()))
    traits: set[str] = set()
    domains: dict[str, None] = {}
    for name, domain, own in _hosts(body, traits):
        found.append(("link", name.encode()))
        traits |= own
        if domain:
            domains[domain] = None
    for domain in domains:
        found.append(("domain", domain.encode()))
    for page in body.pages:
        traits |= page.traits
    if _has_picture(parts, body) and sum(len(text.split(None, CAPTION)) for text in body.shown) <= CAPTION:
        traits.add("picture")
    for trait in sorted(traits):
        found.append(("trait", trait.encode()))
    return found


def _hosts(body: Body, traits: set[str]) -> list[Host]:
    """The first that a reader can follow or see. A link that is hidden, or in a comment, says nothing."""
    hosts: list[Host] = []
    for page in body.pages:
        for target, text in dict.fromkeys(page.links):
            if host := links.of_target(target, page.base):
                hosts.append(host)
                if "." in text and (named := links.named_by(text)) and named.domain != host.domain:
                    traits.add("misleading")
    for text in body.shown + body.offered:
        hosts += links.in_text(text, MAX_LINKS)
    for page in body.pages:
        for source in dict.fromkeys(page.pictures):
            if host := links.of_target(source, page.base):
                hosts.append(host)
    return [*dict.fromkeys(hosts)][:MAX_HOSTS]


def _has_picture(parts: list[mime.Part], body: Body) -> bool:
    for page in body.pages:
        if page.pictures:
            return True
    return any(part.media_type.startswith("image/") for part in parts)
