"""The console's languages. Texts are written in English, and a file for each other language translates them."""

import re
import tomllib
from functools import cache
from importlib.resources import files

LANGUAGES = {"en": "English", "zh": "中文"}
_PLACE = re.compile(r"\\\{(\w+)\\\}")  # "{name}", after re.escape
LONGEST_REPORTED = 2000


class Words:
    def __init__(self, language: str) -> None:
        self.language = language
        file = files(__package__) / f"{language}.toml"
        tables = {} if language == "en" else tomllib.loads(file.read_text("utf-8"))
        self.pages: dict[str, str] = tables.get("pages", {})
        self._reported: dict[str, str] = tables.get("reported", {})
        # The longest first, so that a text is not taken for a shorter one with more in its last gap.
        self._patterns: list[tuple[re.Pattern[str], str]] = [
            (re.compile(_PLACE.sub(r"(?P<\1>.+?)", re.escape(text))), self._reported[text])
            for text in sorted(self._reported, key=len, reverse=True)
            if "{" in text
        ]

    def say(self, text: str, **values: object) -> str:
        """One of the console's own texts."""
        return self.pages.get(text, text).format(**values)

    def reported(self, text: str) -> str:
        """A text that comes whole from elsewhere, such as a finding's reason. An unknown one stays in English."""
        if text in self._reported or len(text) > LONGEST_REPORTED:
            return self._reported.get(text, text)
        for pattern, translation in self._patterns:
            if found := pattern.fullmatch(text):
                return translation.format(
                    **{name: self.reported(part) for name, part in found.groupdict().items()}
                )
        return text


@cache
def words_in(language: str) -> Words:
    return Words(language)


def choose(chosen: str, accept_language: str) -> Words:
    """Browsers list their languages in order of preference."""
    offered = (item.strip().lower() for item in accept_language.split(","))
    wanted = [chosen, *(re.split("[-;]", item)[0] for item in offered)]
    return words_in(next((language for language in wanted if language in LANGUAGES), "en"))
