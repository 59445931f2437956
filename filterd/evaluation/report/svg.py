"""Draw lines on two axes, as inline SVG. The colours are in style.css."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from filterd.evaluation.report.page import Html
from filterd.evaluation.roc import Floats

_WIDTH, _HEIGHT = 520, 330
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 498, 20, 284
_COLOURS = 8


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    log: bool = False
    label: Callable[[float], str] = "{:,.10g}".format

    def place(self, values: ArrayLike) -> Floats:
        """From 0 to 1. What lies outside, such as 0 on a log scale, is drawn at the edge."""
        clipped = np.clip(np.asarray(values, float), self.low, self.high)
        if self.log:
            return np.asarray(np.log(clipped / self.low) / math.log(self.high / self.low))
        return np.asarray((clipped - self.low) / (self.high - self.low))

    def ticks(self) -> list[float]:
        if self.log and self.high / self.low > 8:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            factors = (1,) if self.high / self.low > 200 else (1, 2, 5)
            ticks = [factor * 10.0**power for power in powers for factor in factors]
        else:
            step = round_step(max((self.high - self.low) / 8, 1 if self.log else 0))
            ticks = [n * step for n in range(math.floor(self.low / step), math.ceil(self.high / step) + 1)]
        return [tick for tick in ticks if self.low <= tick <= self.high]


class Line(NamedTuple):
    name: str
    x: ArrayLike
    y: ArrayLike
    colour: int
    filled: bool = False


class Mark(NamedTuple):
    """A labelled point, or with no y an upright line."""

    name: str
    x: float
    y: float | None = None


def round_step(least: float) -> float:
    """The first of ..., 0.5, 1, 2, 5, 10, ... that is no smaller."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def chart(x: Axis, y: Axis, lines: Sequence[Line], marks: Sequence[Mark] = ()) -> Html:
    shapes = [*_frame(x, y), *(_line(x, y, line) for line in lines)]
    shapes += [_mark(x, y, mark, number) for number, mark in enumerate(marks)]
    legend = "".join(f'<li><i class="{_colour(line)}"></i>{escape(line.name)}</li>' for line in lines)
    about = escape(f"{y.title} against {x.title}")
    return Html(
        f'<ul class="legend">{legend}</ul>'
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{about}">{"".join(shapes)}</svg>'
    )


def _across(axis: Axis, values: ArrayLike) -> Floats:
    return _LEFT + (_RIGHT - _LEFT) * axis.place(values)


def _up(axis: Axis, values: ArrayLike) -> Floats:
    return _BOTTOM - (_BOTTOM - _TOP) * axis.place(values)


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}">{escape(text)}</text>'


def _frame(x: Axis, y: Axis) -> Iterator[str]:
    for tick in x.ticks():
        at = float(_across(x, tick))
        yield f'<path class="grid" d="M{at:.1f} {_TOP}V{_BOTTOM}"/>'
        yield _text(at, _BOTTOM + 17, x.label(tick), "middle")
    for tick in y.ticks():
        at = float(_up(y, tick))
        yield f'<path class="grid" d="M{_LEFT} {at:.1f}H{_RIGHT}"/>'
        yield _text(_LEFT - 7, at + 4, y.label(tick), "end")
    yield f'<path class="axis" d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"/>'
    yield _text((_LEFT + _RIGHT) / 2, _HEIGHT - 6, x.title, "middle")
    yield f'<g transform="rotate(-90)">{_text(-(_TOP + _BOTTOM) / 2, 11, y.title, "middle")}</g>'


def _colour(line: Line) -> str:
    return f"colour{line.colour % _COLOURS}"


def _line(x: Axis, y: Axis, line: Line) -> str:
    # Points that fall on one spot are drawn once, so the page does not grow with the corpus.
    spots = zip((2 * _across(x, line.x)).round() / 2, (2 * _up(y, line.y)).round() / 2, strict=True)
    points = " ".join(f"{across:g},{up:g}" for (across, up), _ in groupby(spots))
    style = f"{_colour(line)} filled" if line.filled else _colour(line)
    return f'<polyline class="{style}" points="{points}"><title>{escape(line.name)}</title></polyline>'


def _mark(x: Axis, y: Axis, mark: Mark, number: int) -> str:
    across = float(_across(x, mark.x))
    if mark.y is None:
        shift, anchor = (2, "start") if number % 2 else (-2, "end")  # Two lines may be close.
        label = _text(across + shift, _TOP - 6, mark.name, f"mark {anchor}")
        return f'<path class="rule" d="M{across:.1f} {_TOP - 4}V{_BOTTOM}"/>{label}'
    up = float(_up(y, mark.y))
    shift, anchor = (8, "start") if across < _RIGHT - 50 else (-8, "end")
    label = _text(across + shift, up - 7, mark.name, f"mark {anchor}")
    return f'<circle cx="{across:.1f}" cy="{up:.1f}" r="4"/>{label}'
