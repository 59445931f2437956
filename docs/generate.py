"""Write the tables of configuration.md and metrics.md from the code: `python docs/generate.py`.

What stands above a page's marker is written by hand, and stays.
"""

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path

from filterd.config import Config
from filterd.telemetry import metrics  # noqa: F401  Importing it fills Metric.all.
from filterd.telemetry.cells import Histogram, Metric

MARKER = "<!-- The rest is written by docs/generate.py. -->\n"


def table(title: str, heading: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in (heading, *rows)]
    return "".join([f"\n## {title}\n\n", lines[0], "|---" * len(heading) + "|\n", *lines[1:]])


def settings_tables() -> str:
    topics: dict[str, list[tuple[str, ...]]] = {}
    for field in dataclasses.fields(Config):
        default = field.metadata["default"]
        shown = "unset" if default is None else f"`{json.dumps(default)}`"
        row = f"`{field.name}`", shown, field.metadata["about"]
        topics.setdefault(field.metadata["topic"], []).append(row)
    return "".join(table(topic, ("Setting", "Default", "Meaning"), rows) for topic, rows in topics.items())


def metrics_tables() -> str:
    kinds: dict[str, list[tuple[str, ...]]] = {}
    for metric in Metric.all:
        values = (dict.fromkeys(column) for column in zip(*metric.cells, strict=True))
        labels = [f"`{name}`: {', '.join(each)}" for name, each in zip(metric.labels, values, strict=True)]
        if isinstance(metric, Histogram):
            labels.append("`le`: " + ", ".join(f"{bound:g}" for bound in metric.bounds))
        row = f"`{metric.name}`", metric.about, "<br>".join(labels)
        kinds.setdefault(type(metric).__name__.removeprefix("Stored") + "s", []).append(row)
    return "".join(table(kind, ("Metric", "Meaning", "Labels"), rows) for kind, rows in kinds.items())


def pages() -> dict[Path, str]:
    folder = Path(__file__).parent
    tables = {folder / "configuration.md": settings_tables(), folder / "metrics.md": metrics_tables()}
    return {page: page.read_text().partition(MARKER)[0] + MARKER + text for page, text in tables.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
