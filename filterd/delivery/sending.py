"""Send one message of our own accord, to one recipient, and wait for the answer."""

import asyncio
import re

from filterd.config import Config, Relay
from filterd.delivery import choice
from filterd.delivery.destination import DeliveryFailed, Destination
from filterd.mail import addresses
from filterd.policy.marking import Marked

_FITS_IN_BRACKETS = re.compile(r'(?:[^"<>\s]|"(?:[^"\\]|\\.)*")*')


class Refused(DeliveryFailed):
    """The next hop works, but does not take this message."""


class NoSuchRecipient(Refused):
    pass


def send(relay: Relay, config: Config, sender: str, recipient: str, message: Marked) -> str:
    """Returns the next hop's answer once it has the message. It blocks, so not for an event loop's thread."""
    return asyncio.run(_send(choice.destination(relay, config), sender, recipient, message))


async def _send(destination: Destination, sender: str, recipient: str, message: Marked) -> str:
    mail = f"MAIL FROM:<{_path(sender)}>"
    if not (message.head.isascii() and message.raw.isascii()):
        mail += " BODY=8BITMIME"
    if not (sender + recipient).isascii():
        mail += " SMTPUTF8"
    try:
        transaction, reply = await destination.begin(f"{mail}\r\n".encode(), {})
        try:
            _accepted(reply, "the sender")
            reply = await transaction.recipient(f"RCPT TO:<{_path(recipient)}>\r\n".encode())
            # RFC 3463: bad mailbox. Other refusals, such as "relay access denied", are about us.
            _accepted(reply, "the recipient", NoSuchRecipient if reply[4:9] == b"5.1.1" else Refused)
            [reply] = await transaction.deliver(message, is_junk=False)
            return _accepted(reply, "the message")
        finally:
            transaction.end()
    finally:
        destination.close()
        await asyncio.sleep(0)  # The connection closes on the loop's next turn.


def _accepted(reply: bytes, what: str, failure: type[Refused] = Refused) -> str:
    said = " ".join(reply.decode(errors="replace").split())
    if not reply.startswith(b"2"):
        raise failure(f"the next hop refused {what}: {said}")
    return said


def _path(address: str) -> str:
    """As it was written, unless that would end the address or the command."""
    if address.isprintable() and _FITS_IN_BRACKETS.fullmatch(address):
        return address
    parsed = addresses.parse(address)
    return parsed._replace(domain=re.sub(r'["<>\s]', "_", parsed.domain)).whole
