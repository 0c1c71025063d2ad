"""Measured values, and the rows that judge them."""
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

Item = TypeVar("Item")


@dataclass
class Trial:
    """One section's settings and findings. A series is named `measure/subject` and has one value for each run."""
    runs: int
    seconds: float
    series: dict[str, list[float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, measure: str, subject: str, value: float) -> None:
        self.series.setdefault(f"{measure}/{subject}", []).append(value)

    def interleave(self, items: Sequence[Item]) -> Iterator[Item]:
        """Each item once in each run, beginning with another one every time."""
        for run in range(self.runs):
            for i in range(len(items)):
                yield items[(run + i) % len(items)]


def student_t(degrees: int) -> float:
    """For a two-sided interval of 95 %, to within 1 % from 2 degrees on."""
    return 1.96 + 2.37 / degrees + 2.8 / degrees**2 + 3.6 / degrees**3


@dataclass(frozen=True)
class Row:
    """A series or, with `over`, its ratio to another within each run."""
    label: str
    key: str
    unit: str = ""
    over: str | None = None
    at_most: float | None = None
    at_least: float | None = None
    is_mean: bool = False  # In place of the median and the range: the mean and its 95 % interval.

    def values(self, series: dict[str, list[float]]) -> list[float]:
        own = series.get(self.key, [])
        if self.over is None:
            return own
        # Noise can take a small difference to zero or below, and a ratio to that means nothing.
        return [ours / theirs for ours, theirs in zip(own, series.get(self.over, [])) if theirs > 0]

    def verdict(self, values: list[float]) -> str:
        if not values:
            return "not measured"
        if self.at_most is None and self.at_least is None:
            return ""
        met = self.meets(statistics.median(values))
        return ("met" if met else "missed") + ("" if all(self.meets(v) == met for v in values) else ", not in every run")

    def meets(self, value: float) -> bool:
        return (self.at_most is None or value <= self.at_most) and (self.at_least is None or value >= self.at_least)

    def judge(self, series: dict[str, list[float]]) -> dict[str, Any]:
        values = self.values(series)
        middle = statistics.median(values) if values else None
        low, high = min(values, default=None), max(values, default=None)
        if self.is_mean and len(values) > 1:
            middle = statistics.mean(values)
            error = student_t(len(values) - 1) * statistics.stdev(values) / len(values) ** 0.5
            low, high = middle - error, middle + error
        return {"label": self.label, "key": self.key, "over": self.over, "unit": "×" if self.over else self.unit,
                "median": middle, "min": low, "max": high, "atMost": self.at_most, "atLeast": self.at_least,
                "verdict": self.verdict(values)}


def each(label: str, measure: str, unit: str, subjects: Sequence[str]) -> list[Row]:
    return [Row(f"{label}: {subject}", f"{measure}/{subject}", unit) for subject in subjects]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    measure: Callable[[Trial], None]
    rows: Sequence[Row]
    runs: int
    seconds: float
