"""A result as one HTML file that needs nothing else: no script, no request, no face."""

import base64
from collections.abc import Iterable
from datetime import UTC, datetime
from html import escape
from typing import TYPE_CHECKING

from facespace.service.evaluation import tables
from facespace.service.evaluation.records import Evaluation
from facespace.service.evaluation.tables import TextTable
from facespace.service.models.records import Params

if TYPE_CHECKING:
    from facespace.service.evaluation.plots import Plot

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Facespace evaluation</title>
<style>
:root { color-scheme: light dark; --text: #1c1c1c; --page: #fff; --note: #fff8e6; --line: #ddd; }
@media screen and (prefers-color-scheme: dark) {
  :root { --text: #e8eeec; --page: #1a1f1e; --note: #382c14; --line: #46514e; }
  img { filter: invert(.89) hue-rotate(180deg); }
}
body { font: 16px/1.5 system-ui, sans-serif; color: var(--text); background: var(--page);
  max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
h2 { font-size: 1.2rem; margin: 2.5rem 0 .3rem; }
p, li { max-width: 48rem; overflow-wrap: anywhere; }
.notes { background: var(--note); padding: .7rem 1rem .7rem 2rem; border-radius: 6px; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .8rem; border-bottom: 1px solid var(--line); text-align: right; }
td { white-space: nowrap; }
th:first-child, td:first-child, details th, details td { text-align: left; }
details td:last-child { white-space: normal; }
summary { cursor: pointer; font-weight: 600; margin: 1rem 0 .3rem; }
.plots { display: grid; gap: 1.5rem; margin-top: 1.5rem;
  grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)); }
figure { margin: 0; break-inside: avoid; }
figcaption { font-size: .9rem; font-weight: 600; }
img { width: 100%; }
</style>
<h1>Facespace evaluation</h1>
"""
_RANKING = (
    "Every method saw the same splits. The interval is for other people photographed like these, "
    "so it narrows with more people; more splits help only until every photo has been tested. "
    "Search time is for one photo of a batch, without reading it and finding its face."
)
_SERVICE = (
    "A member is missed when the answer is not their name, and misnamed when it is someone else's. "
    "The threshold is set as the service sets it, with no sight of the test photos."
)
_GROUPS = (
    "Everyone is enrolled in one gallery, and each search counts for the groups of its photo. "
    "Splits reuse the same photos, so trust a figure only as far as the number of people allows."
)
_OPEN_SET = (
    "These thresholds are chosen on the strangers' own scores. They compare the methods at equal "
    "risk, and are not what a gallery can promise. A gallery decides on a score of its own, so its "
    "ring need not lie on the curve. A dash means too few strangers to measure so low a rate."
)
_VERIFICATION = (
    "Every photo is compared with every other, by a gallery's score and with no training. FNMR is "
    "the share of one person's pairs under a threshold, and FMR that of two people's pairs above "
    "it. The last column counts the pairs of each kind."
)
_ENSEMBLES = (
    "Rank one of all members together, and of one alone. An ensemble gains when its members "
    "disagree: the last column is how often two of them name different people."
)


def render_report(result: Evaluation, source: str, made_at: datetime) -> str:
    """An HTML page of evaluate()'s result, with names for labels. `source` names the photos."""
    from facespace.service.evaluation import plots

    entries = result.trained
    by_size = [
        [entry for entry in entries if entry.train_per_subject == size]
        for size in dict.fromkeys(entry.train_per_subject for entry in entries)
    ]
    # With many sizes the tables keep every figure, and the plots show the ends and the middle.
    plotted = (
        by_size if len(by_size) <= 3 else [by_size[0], by_size[len(by_size) // 2], by_size[-1]]
    )
    ranking = [plots.by_gallery_size(result)] if len(by_size) > 1 else []
    ranking += [plots.cmc(result, group) for group in plotted]
    open_set = [plots.open_set(result, group) for group in plotted if group[0].open_set]
    det = [plots.det(result)] if result.verification else []
    ensembles = [
        plot(result, entry)
        for group in plotted
        for entry in group
        if entry.ensemble
        for plot in (plots.by_members, plots.member_spread)
    ]
    notes = _tags("li", tables.notes(result))
    return "\n".join(
        [
            _HEAD,
            f"<p>Of {escape(source)}, on {made_at.astimezone(UTC):%Y-%m-%d at %H:%M} UTC.</p>",
            f"<p>{escape(tables.headline(result))}</p>",
            f'<ul class="notes">{notes}</ul>' if notes else "",
            _section(tables.ranking_table(result), _RANKING, ranking),
            _section(tables.service_table(result), _SERVICE, []),
            _section(tables.groups_table(result), _GROUPS, []),
            _section(tables.open_set_table(result), _OPEN_SET, open_set),
            _section(tables.verification_table(result), _VERIFICATION, det),
            _section(tables.ensemble_table(result), _ENSEMBLES, ensembles),
            "<h2>Details</h2>",
            *(_details(table) for table in _listings(result) if table.rows),
            "</html>\n",
        ]
    )


def _listings(result: Evaluation) -> list[TextTable]:
    failures = [[f.file, f.code, f.detail] for f in result.failed_to_enroll]
    skipped = [[s.subject, str(s.image_count)] for s in result.skipped_subjects]
    settings = [
        [
            tables.label(result, entry),
            *(str(each or tables.MISSING) for each in (entry.probes, entry.dimensions)),
            _settings(entry.params),
        ]
        for entry in result.results
    ]
    return [
        TextTable("Photos that failed to enroll", ["File", "Code", "Cause"], failures),
        TextTable("People with too few photos", ["Person", "Photos"], skipped),
        TextTable("Runs", ["Method", "Searches", "Dimensions", "Parameters"], settings),
    ]


def _settings(params: Params) -> str:
    chosen = {name: value for name, value in params.items() if value is not None}
    return ", ".join(f"{tables.in_words(name)}: {value}" for name, value in chosen.items())


def _section(table: TextTable, explanation: str, plots: list["Plot"]) -> str:
    if not table.rows:
        return ""
    figures = "".join(
        f'<figure><figcaption>{escape(plot.title)}</figcaption><img alt="{escape(plot.title)}" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(plot.svg).decode()}"></figure>'
        for plot in plots
    )
    heading = f"<h2>{escape(table.title)}</h2><p>{escape(explanation)}</p>"
    return f'{heading}{_table(table)}<div class="plots">{figures}</div>'


def _details(table: TextTable) -> str:
    summary = f"<summary>{escape(table.title)} ({len(table.rows):,})</summary>"
    return f"<details{' open' if len(table.rows) <= 20 else ''}>{summary}{_table(table)}</details>"


def _table(table: TextTable) -> str:
    rows = [_tags("th", table.columns), *(_tags("td", row) for row in table.rows)]
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div class="scroll"><table>{body}</table></div>'


def _tags(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
