"""What a mail folder is for, going by the names that mail programs give it."""

import re
from binascii import Error as Base64Error
from binascii import a2b_base64
from enum import Enum


class Role(Enum):
    JUNK = "junk"
    TRASH = "deleted mail"
    SENT = "sent mail"
    DRAFTS = "drafts"
    INBOX = "inbox"


_NAMES = {
    Role.JUNK: """junk, junk mail, junk email, spam, bulk mail, quarantine, spamverdacht, unerwünscht,
        courrier indésirable, indésirables, pourriel, correo no deseado, posta indesiderata,
        lixo eletrônico, ongewenste email, спам, нежелательная почта, 垃圾邮件, 垃圾郵件, 垃圾信件,
        垃圾信件匣, 垃圾邮件箱, 迷惑メール, 스팸, 스팸함, 스팸메일함, 정크 메일""",
    Role.TRASH: """trash, bin, deleted, deleted items, deleted messages, expunged, papierkorb,
        gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés, papelera,
        elementos eliminados, cestino, posta eliminata, lixeira, itens excluídos, prullenbak,
        verwijderde items, корзина, удаленные, удалённые, 已删除, 已删除邮件, 已刪除, 已刪除郵件,
        刪除的郵件, 垃圾箱, 垃圾桶, 废件箱, 废纸篓, 回收站, ゴミ箱, ごみ箱, 削除済みアイテム, 휴지통""",
    Role.SENT: """sent, sent items, sent mail, sent messages, outbox, unsent messages, gesendet,
        gesendete elemente, gesendete objekte, envoyés, éléments envoyés, enviados, elementos enviados,
        posta inviata, itens enviados, verzonden items, отправленные, 已发送, 已发送邮件, 已发邮件,
        发件箱, 寄件備份, 送信済み, 送信済みアイテム, 보낸편지함""",
    Role.DRAFTS: """drafts, draft, templates, entwürfe, brouillons, borradores, bozze, rascunhos,
        concepten, черновики, 草稿, 草稿箱, 草稿夹, 下書き, 임시보관함""",
    Role.INBOX: "inbox",
}


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


_ROLES = {_plain(name): role for role, names in _NAMES.items() for name in names.split(",")}


def role(name: str) -> Role | None:
    """The role of a folder or mbox. Maildir++ writes Junk/2026 as ".Junk.2026"."""
    name = re.sub(r"(?i)\.(mbox|mbx|sbd)$", "", _from_imap_utf7(name))
    parts = name.split(".") if name.lower().startswith((".", "inbox.", "[")) else [name]
    found = {_ROLES.get(_plain(part)) for part in parts}
    return next((role for role in Role if role in found), None)


def _from_imap_utf7(name: str) -> str:
    """RFC 3501, section 5.1.3."""

    def decode(run: re.Match[str]) -> str:
        try:
            return a2b_base64(run[1].replace(",", "/") + "==").decode("utf-16-be", "replace")
        except Base64Error:
            return run[0]

    return re.sub(r"&([A-Za-z0-9+,]+)-", decode, name)
