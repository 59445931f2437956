"""The model's opinion: the shared score, and what the recipient's own lessons add to it."""

from collections.abc import Sequence

from filterd.bayes import Judgement, Personal
from filterd.checks.check import ForRecipient, Mail
from filterd.learning.local_model import LocalModel
from filterd.mail.aliases import Person
from filterd.policy.decision import Policy
from filterd.policy.findings import Effect, Finding, Name


def teachers(mail: Mail) -> list[str]:
    """The names whose personal lessons can bear on this message."""
    return [name for recipient in mail.recipients for name in _teachers(recipient)]


def _teachers(recipient: Person) -> tuple[str, str]:
    return recipient.name, f"@{recipient.user.domain}"


def judge(local: LocalModel, mails: Sequence[Mail]) -> None:
    """Fill in `judgements`. Messages and recipients go through the model together, which is much cheaper."""
    with local.lock:
        if not local.model.trained:
            return
        # Recipients with no lessons of their own share one question, and so do a domain's.
        own = [_personal_models(local, mail) for mail in mails]
        asked = {
            (mail, model): mail.reading.features
            for mail, by_name in zip(mails, own, strict=True)
            if mail.reading
            for models in by_name.values()
            for model in models
        }
        judged = local.model.judge([(features, model) for (_, model), features in asked.items()])
    answers = dict(zip(asked, judged, strict=True))
    for mail, by_name in zip(mails, own, strict=True):
        for name, models in by_name.items():
            mail.judgements[name] = _closest([answers[mail, model] for model in models])


def _personal_models(local: LocalModel, mail: Mail) -> dict[str, list[Personal | None]]:
    """By recipient's name. None stands for the shared model alone."""
    by_name: dict[str, list[Personal | None]] = {}
    for recipient in mail.recipients:
        by_name[recipient.name] = [*filter(None, map(local.personal.get, _teachers(recipient)))] or [None]
    return by_name or {"": [None]}


def _closest(judgements: list[Judgement]) -> Judgement:
    """A user's own lessons come first. Their domain's count where those have nothing to say."""
    return next((one for one in judgements if one.score != one.shared), judgements[0])


def check(mail: Mail, policy: Policy) -> ForRecipient:
    def findings(recipient: Person | None, earlier: Sequence[Finding]) -> list[Finding]:
        judgement = mail.judgement(recipient)
        return findings_of(judgement.shared, judgement.score) if judgement else []

    return findings


def findings_of(shared: float, score: float) -> list[Finding]:
    """From the model's score without, and with, the recipient's own lessons."""
    reason = f"Its words and headers are more like the site's {'spam' if shared > 0 else 'wanted mail'}"
    found = [Finding(Name.BAYES, shared, reason, Effect.MODEL)]
    if own := score - shared:
        reason = f"It is like mail that this recipient reported as {'spam' if own > 0 else 'wanted'}"
        found.append(Finding(Name.PERSONAL, own, reason, Effect.MODEL))
    return found
