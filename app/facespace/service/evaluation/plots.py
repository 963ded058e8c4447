"""The report's plots, as SVG."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from facespace.service.evaluation.options import EVALUATED
from facespace.service.evaluation.tables import Result, label, studies

# Okabe and Ito's colours, which people with colour blindness can tell apart.
_COLOURS = ["#666666", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
_MARKERS = "xosD^vP"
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


def by_gallery_size(entries: list[Result]) -> Plot:
    plot = Plot("Rank one by photos enrolled")
    with _axes(plot, "Photos for each person", "Rank one") as axes:
        for method in dict.fromkeys(entry["method"] for entry in entries):
            own = [entry for entry in entries if entry["method"] == method]
            sizes = [entry["train_per_subject"] for entry in own]
            axes.plot(sizes, [entry["rank_one"] for entry in own], **_method_style(method))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return plot


def cmc(entries: list[Result]) -> Plot:
    plot = Plot(f"Cumulative match{_size(entries)}")
    with _axes(plot, "Rank", "Right person within this rank") as axes:
        for entry in entries:
            ranks = range(1, len(entry["cmc"]) + 1)
            axes.plot(ranks, entry["cmc"], **_method_style(entry["method"]))
        _counting_scale(axes, len(entries[0]["cmc"]))
    return plot


def open_set(entries: list[Result]) -> Plot:
    plot = Plot(f"FNIR against FPIR{_size(entries)}; rings mark a gallery's own threshold")
    with _axes(plot, "Strangers named (FPIR)", "Members missed (FNIR)") as axes:
        for entry in entries:
            curve, service, style = (
                entry["open_set"],
                entry["service"],
                _method_style(entry["method"]),
            )
            axes.plot(curve["fpir"], curve["fnir"], **style)
            ring = {"marker": "o", "markersize": 10, "fillstyle": "none", "color": style["color"]}
            axes.plot(service["fpir"], service["fnir"], **ring)
        # Logarithmic, yet with a place for a threshold that named no stranger.
        axes.set_xscale("symlog", linthresh=0.001, linscale=0.4)
        axes.set_xlim(-0.0003, 1.2)
        axes.set_xticks([0, 0.001, 0.01, 0.1, 1])
        axes.xaxis.set_major_formatter(FuncFormatter(_percent))
    return plot


def by_members(entry: Result) -> Plot:
    plot = Plot(f"{label(entry)}: rank one by members")
    with _axes(plot, "Members", "Rank one") as axes:
        for place, study in enumerate(studies(entry), 1):
            name = f"fraction {study['fraction']}" if "fraction" in study else entry["method"]
            axes.plot(study["members"], study["rank_one"], **_style(place, name))
        _counting_scale(axes, entry["params"]["members"])
    return plot


def member_spread(entry: Result) -> Plot:
    plot = Plot(f"{label(entry)}: spread of the members")
    found = studies(entry)
    with _axes(plot, "Fraction" if "fraction" in found[0] else "", "Rank one") as axes:
        boxes = [
            {key: study["member_spread"][name] for key, name in _QUARTILES.items()}
            | {"label": str(study.get("fraction", "members"))}
            for study in found
        ]
        axes.bxp(boxes, showfliers=False, medianprops={"color": _COLOURS[1]})
        together = [study["rank_one"][-1] for study in found]
        axes.plot(range(1, len(found) + 1), together, "D", color=_COLOURS[2], label="ensemble")
    return plot


@contextmanager
def _axes(plot: Plot, across: str, up: str) -> Iterator[Axes]:
    with _DRAWING:
        figure = Figure(figsize=(5.6, 4.2), layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel=across, ylabel=up)
        axes.grid(color="#e4e4e4")
        axes.spines[["top", "right"]].set_visible(False)
        axes.yaxis.set_major_formatter(FuncFormatter(_percent))
        yield axes
        low, high = axes.get_ylim()
        margin = 0.04 * (min(high, 1) - max(low, 0))
        axes.set_ylim(max(low, -margin), min(high, 1 + margin))
        axes.set_yticks([tick for tick in axes.get_yticks() if _is_shown_share(tick, axes)])
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
        file = io.BytesIO()
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    plot.svg = file.getvalue()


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


def _size(entries: list[Result]) -> str:
    size = entries[0]["train_per_subject"]
    return f", K = {size}" if size else ""


def _method_style(method: str) -> dict[str, Any]:
    return _style(list(EVALUATED).index(method), method)


def _style(place: int, name: str) -> dict[str, Any]:
    colour, marker = _COLOURS[place % len(_COLOURS)], _MARKERS[place % len(_MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 3.5, "linewidth": 1.4, "label": name}
