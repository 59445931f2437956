"""The passages that tell how a message is built, and where it leads."""

from collections.abc import Iterator

from filterd.mail import links, mime
from filterd.mail.body import Body
from filterd.mail.links import Host

MAX_HOSTS = 20
MAX_LINKS = 200
MAX_TYPES = 12
CAPTION = 15  # Words, up to which a message with a picture is only that picture.


def passages(parts: list[mime.Part], defects: set[str], body: Body) -> list[tuple[str, bytes]]:
    # Charsets and transfer encodings are left out: they tell the language, not the intent.
    found = [("part", " ".join(part.media_type for part in parts[:MAX_TYPES]))]
    found += [("defect", defect) for defect in sorted(defects)]
    traits = set[str]()
    hosts = list(dict.fromkeys(_hosts(body, traits)))[:MAX_HOSTS]
    traits.update(*(host.traits for host in hosts), *(page.traits for page in body.pages))
    if _is_only_a_picture(parts, body):
        traits.add("picture")
    found += [("link", host.name) for host in hosts]
    found += [("domain", domain) for domain in dict.fromkeys(host.domain for host in hosts) if domain]
    found += [("trait", trait) for trait in sorted(traits)]
    return [(place, text.encode()) for place, text in found]


def _hosts(body: Body, traits: set[str]) -> Iterator[Host]:
    """Of what a reader can follow or see. A link that is hidden, or in a comment, says nothing."""
    for page in body.pages:
        for target, text in dict.fromkeys(page.links):
            if host := links.of_target(target, page.base):
                yield host
                if (named := links.named_by(text)) and named.domain != host.domain:
                    traits.add("misleading")
    for text in body.shown + body.offered:
        yield from links.in_text(text, MAX_LINKS)
    for page in body.pages:
        yield from filter(None, (links.of_target(source, page.base) for source in page.pictures))


def _is_only_a_picture(parts: list[mime.Part], body: Body) -> bool:
    has_picture = any(page.pictures for page in body.pages) or any(
        part.media_type.startswith("image/") for part in parts
    )
    return has_picture and sum(len(text.split(None, CAPTION)) for text in body.shown) <= CAPTION
