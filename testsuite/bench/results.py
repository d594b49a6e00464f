# SPDX-License-Identifier: GPL-2.0-or-later
"""What a figure is, and how figures are printed."""

import json
import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Target:
    limit: float
    is_ceiling: bool

    def __str__(self) -> str:
        return f"{'<=' if self.is_ceiling else '>='} {self.limit:g}"

    def is_met_by(self, value: float) -> bool:
        return value <= self.limit if self.is_ceiling else value >= self.limit


def at_most(limit: float) -> Target:
    return Target(limit, is_ceiling=True)


def at_least(limit: float) -> Target:
    return Target(limit, is_ceiling=False)


@dataclass(frozen=True)
class Figure:
    """Each pair is what we measured and what its baseline did, in `unit`."""

    name: str
    baseline: str
    unit: str
    pairs: Sequence[tuple[float, float]]
    target: Target | None = None
    is_difference: bool = False

    def values(self) -> list[float]:
        return [ours - base if self.is_difference else ours / base for ours, base in self.pairs]

    def median(self) -> float:
        return statistics.median(self.values())

    def interval(self) -> tuple[float, float]:
        """Where the true median lies, at 95% confidence. With few pairs it is their whole range."""
        ranked = sorted(self.values())
        outside = max(0, math.floor(len(ranked) / 2 - 0.98 * math.sqrt(len(ranked))) - 1)
        return ranked[outside], ranked[-1 - outside]

    def is_met(self) -> bool | None:
        return self.target.is_met_by(self.median()) if self.target else None


def interleave(count: int, ours: Callable[[], T], baseline: Callable[[], T]) -> list[tuple[T, T]]:
    """The two take turns to go first, so that a drift favours neither."""
    pairs = []
    for index in range(count):
        if index % 2:
            other = baseline()
            pairs.append((ours(), other))
        else:
            pairs.append((ours(), baseline()))
    return pairs


def percentile(values: Iterable[float], percent: int) -> float:
    ranked = sorted(values)
    return ranked[math.ceil(len(ranked) * percent / 100) - 1]


def as_json(figures: Sequence[Figure]) -> str:
    listed = [
        {
            "name": figure.name,
            "baseline": figure.baseline,
            "unit": figure.unit,
            "compared_by": "difference" if figure.is_difference else "ratio",
            "median": figure.median(),
            "min": min(figure.values()),
            "max": max(figure.values()),
            "interval": figure.interval(),
            "target": str(figure.target) if figure.target else None,
            "met": figure.is_met(),
            "pairs": figure.pairs,
        }
        for figure in figures
    ]
    return json.dumps({"version": 1, "figures": listed}, indent=2)


def _amount(values: Iterable[float], unit: str) -> str:
    median = statistics.median(values)
    return f"{median:.0f} {unit}" if abs(median) >= 100 else f"{median:.3g} {unit}"


def _row(figure: Figure) -> list[str]:
    ours, base = zip(*figure.pairs)
    suffix = f" {figure.unit}" if figure.is_difference else "x"
    return [
        figure.name,
        figure.baseline,
        _amount(ours, figure.unit),
        _amount(base, figure.unit),
        f"{figure.median():.2f}{suffix}",
        "{:.2f} to {:.2f}".format(*figure.interval()),
        str(len(figure.pairs)),
        f"{figure.target} {'met' if figure.is_met() else 'MISSED'}" if figure.target else "",
    ]


def as_table(figures: Sequence[Figure]) -> str:
    heading = ["FIGURE", "AGAINST", "OURS", "THEIRS", "MEDIAN", "SPREAD", "PAIRS", "TARGET"]
    rows = [heading, *map(_row, figures)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
