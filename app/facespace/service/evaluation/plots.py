"""The report's plots, as SVG."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import (
    FixedFormatter,
    FixedLocator,
    FuncFormatter,
    MaxNLocator,
    NullFormatter,
)

from facespace.service.evaluation.options import EVALUATED
from facespace.service.evaluation.records import Evaluation, MethodFigures
from facespace.service.evaluation.tables import label, series

# Okabe and Ito's colours, which people with colour blindness can tell apart.
_COLOURS = ["#666666", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
_DASHES = "-", "--", ":", "-."
_MARKERS = "xosD^vP"
_DET_TICKS = 1e-7, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95
_QUARTILES = {
    "whislo": "minimum",
    "q1": "lower_quartile",
    "med": "median",
    "q3": "upper_quartile",
    "whishi": "maximum",
}
# Figures share matplotlib's font and text caches.
_DRAWING = threading.Lock()


@dataclass
class Plot:
    title: str
    svg: bytes = b""


def by_gallery_size(result: Evaluation) -> Plot:
    plot = Plot("Rank one by photos enrolled")
    with _axes(plot, "Photos for each person", "Rank one") as axes:
        for name in dict.fromkeys(series(result, entry) for entry in result.trained):
            own = [entry for entry in result.trained if series(result, entry) == name]
            points = np.array([(entry.train_per_subject, entry.rank_one) for entry in own])
            axes.plot(*points.T, **_series_style(result, own[0]))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return plot


def cmc(result: Evaluation, entries: list[MethodFigures]) -> Plot:
    plot = Plot(f"Cumulative match{_size(entries)}")
    with _axes(plot, "Rank", "Right person within this rank") as axes:
        for entry in entries:
            shares = entry.cmc or []
            axes.plot(range(1, len(shares) + 1), shares, **_series_style(result, entry))
        _counting_scale(axes, len(shares))
    return plot


def open_set(result: Evaluation, entries: list[MethodFigures]) -> Plot:
    plot = Plot(f"FNIR against FPIR{_size(entries)}; rings mark a gallery's own threshold")
    with _axes(plot, "Strangers named (FPIR)", "Members missed (FNIR)") as axes:
        for entry in entries:
            assert entry.open_set
            assert entry.service
            style = _series_style(result, entry)
            axes.plot(entry.open_set.fpir, entry.open_set.fnir, **style)
            ring = {"marker": "o", "markersize": 10, "fillstyle": "none", "color": style["color"]}
            axes.plot(*np.array([entry.service.fpir, entry.service.fnir]), **ring)
        # Logarithmic, yet with a place for a threshold that named no stranger.
        axes.set_xscale("symlog", linthresh=0.001, linscale=0.4)
        axes.set_xlim(-0.0003, 1.2)
        axes.set_xticks([0, 0.001, 0.01, 0.1, 1])
        axes.xaxis.set_major_formatter(FuncFormatter(_percent))
    return plot


def det(result: Evaluation) -> Plot:
    """Both axes are in normal deviates, on which normally distributed scores give a line."""
    plot = Plot("Detection error trade-off (DET); rings mark the equal error rate")
    with _figure(plot, "Two people matched (FMR)", "One person not matched (FNMR)") as axes:
        for place, each in enumerate(result.verification, 1):
            style = _style(place, each.embedder or "pixels")
            axes.plot(_deviates(each.fmr), _deviates(each.fnmr), **style)
            equal = _deviates([each.equal_error_rate])
            axes.plot(equal, equal, "o", markersize=10, fillstyle="none", color=style["color"])
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(FixedLocator(_deviates(_DET_TICKS)))
            axis.set_major_formatter(FixedFormatter([_percent(tick, 0) for tick in _DET_TICKS]))
    return plot


def by_members(result: Evaluation, entry: MethodFigures) -> Plot:
    plot = Plot(f"{label(result, entry)}: rank one by members")
    with _axes(plot, "Members", "Rank one") as axes:
        for place, (fraction, study) in enumerate(entry.studies.items(), 1):
            name = f"fraction {fraction}" if fraction else entry.method
            axes.plot(study.members, study.rank_one, **_style(place, name))
        _counting_scale(axes, study.members[-1])
    return plot


def member_spread(result: Evaluation, entry: MethodFigures) -> Plot:
    plot = Plot(f"{label(result, entry)}: spread of the members")
    with _axes(plot, "" if None in entry.studies else "Fraction", "Rank one") as axes:
        boxes = [
            {key: getattr(study.member_spread, name) for key, name in _QUARTILES.items()}
            | {"label": str(fraction or "members")}
            for fraction, study in entry.studies.items()
        ]
        axes.bxp(boxes, showfliers=False, medianprops={"color": _COLOURS[1]})
        together = [study.rank_one[-1] for study in entry.studies.values()]
        axes.plot(range(1, len(boxes) + 1), together, "D", color=_COLOURS[2], label="ensemble")
    return plot


@contextmanager
def _figure(plot: Plot, across: str, up: str) -> Iterator[Axes]:
    with _DRAWING:
        figure = Figure(figsize=(5.6, 4.2), layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel=across, ylabel=up)
        axes.grid(color="#e4e4e4")
        axes.spines[["top", "right"]].set_visible(False)
        yield axes
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
        file = io.BytesIO()
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    plot.svg = file.getvalue()


@contextmanager
def _axes(plot: Plot, across: str, up: str) -> Iterator[Axes]:
    """A figure with a share on its upright axis."""
    with _figure(plot, across, up) as axes:
        axes.yaxis.set_major_formatter(FuncFormatter(_percent))
        yield axes
        low, high = axes.get_ylim()
        margin = 0.04 * (min(high, 1) - max(low, 0))
        axes.set_ylim(max(low, -margin), min(high, 1 + margin))
        axes.set_yticks([tick for tick in axes.get_yticks() if _is_shown_share(tick, axes)])


def _deviates(shares: Sequence[float]) -> list[float]:
    """A rate of zero lies infinitely far out, so it is drawn at the first tick, which reads 0%."""
    least = _DET_TICKS[0]
    return [NormalDist().inv_cdf(min(max(share, least), 1 - least)) for share in shares]


def _is_shown_share(tick: float, axes: Axes) -> bool:
    low, high = axes.get_ylim()
    return max(low, 0) - 1e-9 <= tick <= min(high, 1) + 1e-9


def _counting_scale(axes: Axes, highest: int) -> None:
    ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000) if tick <= highest]
    axes.set_xscale("log")
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _percent(share: float, position: int) -> str:
    return f"{round(100 * share, 4) + 0:g}%"


def _size(entries: list[MethodFigures]) -> str:
    size = entries[0].train_per_subject
    return f", K = {size}" if size else ""


def _series_style(result: Evaluation, entry: MethodFigures) -> dict[str, Any]:
    """Colours tell methods apart, and dashes embedders. With one method, colours do that too."""
    embedder, place = result.embedders.index(entry.embedder), list(EVALUATED).index(entry.method)
    if len(result.embedders) > 1 and len({each.method for each in result.results}) == 1:
        place = embedder + 1
    return _style(place, series(result, entry)) | {"linestyle": _DASHES[embedder % len(_DASHES)]}


def _style(place: int, name: str) -> dict[str, Any]:
    colour, marker = _COLOURS[place % len(_COLOURS)], _MARKERS[place % len(_MARKERS)]
    # Matplotlib would read text between dollars as a formula, and hide a label that starts with _.
    text = " " + name.replace("$", r"\$")
    return {"color": colour, "marker": marker, "markersize": 3.5, "linewidth": 1.4, "label": text}
