"""`facespace evaluate`: how well each method does on a folder of photos."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError
from typer import Argument, Option

from facespace.cli.common import AsJson, parse_params
from facespace.cli.output import print_json, print_table, progress_bar, say
from facespace.cli.services import loaded_space
from facespace.errors import InvalidRequest
from facespace.kinds import Kind
from facespace.service import evaluation
from facespace.service.evaluation import EvaluationOptions, tables
from facespace.service.evaluation.groups import read_groups
from facespace.service.evaluation.pairs import write_scores
from facespace.service.evaluation.photos import read_with_each
from facespace.service.evaluation.records import Evaluation
from facespace.service.runtime.memory import require_memory
from facespace.service.text.names import displayable
from facespace.store.names import fold
from facespace.vision import Preparation, core_count

_NAMES_SHOWN = 10
_SPLITS, _PIXELS, _RUNNING = "Splits", "Pixels", "Where it runs"


def _option(panel: str, text: str, **settings: Any) -> Any:
    return Option(help=text, rich_help_panel=panel, **settings)


# fmt: off
def evaluate(
    folder: Annotated[Path, Argument(help="One subfolder of photos for each subject.")],
    depth: Annotated[int | None, Option(
        metavar="N", help="The level that names the subjects, as for an import.")] = None,
    features: Annotated[Kind, Option(help="As for a gallery.")] = "embedding",
    embedder: Annotated[list[str] | None, Option(
        metavar="NAME", help="One of `facespace embedders list`; sface by default. Repeat it to "
        "compare them on the same photos and splits.")] = None,
    method: Annotated[list[str] | None, Option(
        metavar="M", help="May be repeated. By default, all six and nearest-mean, or only "
        "nearest-mean for several embedders.")] = None,
    param: Annotated[list[str] | None, Option(
        metavar="NAME=VALUE", help="For each chosen method that has it. May be repeated.")] = None,
    false_match_rate: Annotated[float | None, Option(
        help="The gallery setting to try; 0.003 by default.")] = None,
    groups: Annotated[Path | None, Option(
        metavar="FILE.csv", help="Columns `subject` (or `photo`) and `group`. Gives each group's "
        "rates, and makes open-set the default protocol.")] = None,
    ensemble_study: Annotated[bool, Option(
        help="Measure ensembles' members, at several fractions.")] = True,
    fraction: Annotated[list[float] | None, Option(
        metavar="SHARE", help="A fraction for that study. May be repeated.")] = None,
    report: Annotated[Path | None, Option(
        metavar="FILE.html", help="Also write a report with plots. It has no face, but names "
        "files and subjects.")] = None,
    scores: Annotated[Path | None, Option(
        metavar="FILE.npz", help="Also write `files`, `labels`, and each embedder's scores of "
        "every photo against every other.")] = None,
    as_json: AsJson = False,
    train_per_subject: Annotated[list[str] | None, _option(
        _SPLITS, "Images enrolled for each subject: 5, or 1,3,5, or 1-9. By default half of the "
        "median subject's, 5 at most.", metavar="K")] = None,
    repeats: Annotated[int | None, _option(_SPLITS, "Random splits; 10 by default.")] = None,
    seed: Annotated[int | None, _option(_SPLITS, "Seeds the splits; 0 by default.")] = None,
    protocol: Annotated[str | None, _option(
        _SPLITS, "closed-set by default. open-set holds subjects out as strangers. "
        "separate-subjects trains on other people, and separate-images on K more images of each "
        "subject.")] = None,
    held_out_share: Annotated[float | None, _option(
        _SPLITS, "Subjects kept as strangers, or for training; 0.5 by default.")] = None,
    max_probes: Annotated[int | None, _option(
        _SPLITS, "Sample the probes of a split down to this; 5000 by default.")] = None,
    probes: Annotated[Path | None, _option(
        _SPLITS, "Enroll all of FOLDER and probe with this folder, with no random splits. People "
        "who are not in FOLDER are strangers.")] = None,
    training: Annotated[Path | None, _option(
        _SPLITS, "With --probes: train on this folder, not on the gallery.")] = None,
    width: Annotated[int | None, _option(_PIXELS, "92 by default.", min=4, max=512)] = None,
    height: Annotated[int | None, _option(_PIXELS, "112 by default.", min=4, max=512)] = None,
    equalize: Annotated[bool, Option(
        "--equalize", help="Equalise each histogram.", rich_help_panel=_PIXELS)] = False,
    align: Annotated[bool, Option(
        "--align", help="Find and align each face.", rich_help_panel=_PIXELS)] = False,
    jobs: Annotated[int | None, _option(
        _RUNNING, "Processes; by default one for each core.", min=1, max=256)] = None,
    cluster: Annotated[str | None, _option(
        _RUNNING, "A Dask scheduler to send the features and work to.", metavar="ADDRESS")] = None,
) -> None:
    # fmt: on
    embedders = {fold(name): name for name in embedder or []}
    method = method or (["nearest-mean"] if len(embedders) > 1 else None)
    drawn = _given(
        train_per_subject=_sizes(train_per_subject or []),
        repeats=repeats,
        protocol=protocol or ("open-set" if groups and not probes else None),
        held_out_share=held_out_share,
    )
    options = _checked(
        **drawn,
        **_given(method=method, seed=seed, fractions=fraction),
        **_given(false_match_rate=false_match_rate, max_probes=max_probes),
        params=parse_params(param or []),
        ensemble_study=ensemble_study,
    )
    pixels = _given(width=width, height=height, equalize=equalize or None, align=align or None)
    if pixels and features != "pixels":
        raise InvalidRequest(f"{_flags(pixels)} needs --features pixels.")
    if embedders and features == "pixels":
        raise InvalidRequest("--embedder is for embeddings. Leave it out, or --features.")
    if probes and drawn:
        raise InvalidRequest(f"--probes replaces the random splits. Leave out {_flags(drawn)}.")
    folders = _folders(folder, probes, training)
    for what, file in ("report", report), ("scores", scores):
        if file and (file.is_dir() or not os.access(file.parent, os.W_OK)):
            raise InvalidRequest(
                f"No {what} can be written at {file}. Name a file in a writable folder."
            )
    if scores and {"files", "labels"} & embedders.keys():
        raise InvalidRequest("In --scores, `files` and `labels` can't also be an embedder's name.")

    grouping = read_groups(groups) if groups else None
    jobs = jobs or core_count()
    preparation = Preparation(**pixels) if features == "pixels" else None
    loaded = [loaded_space(preparation, name) for name in embedders.values() or [None]]
    spaces, extractors = zip(*loaded, strict=True)
    with progress_bar("Reading") as progress:
        read = read_with_each(folders, extractors, progress, jobs, depth)
    readings, photos = list(zip(spaces, read, strict=True)), read[0]
    if scores:
        what = f"The scores of {len(photos.files):,} photos"
        require_memory(extractors[0].memory, 4 * len(photos.files) ** 2, what)
    split = photos.given_split(0, 1, 2 if training else 0) if probes else None
    rows = grouping.rows(photos) if grouping else None
    results = []
    for space, own in readings:
        with progress_bar("Evaluating") as progress, photos.explaining_refusals():
            results.append(evaluation.evaluate(
                own.vectors, own.labels, space.comparator, options, progress,
                embedder=space.embedder, split=split, groups=rows, jobs=jobs, cluster=cluster,
            ))
    result = photos.named(results)
    result.unmatched_in_groups = grouping.unmatched(photos) if grouping else []
    if as_json:
        print_json(result)
    else:
        _print(result)
    if report:
        source = f"the folder {displayable(folder.resolve().name)}"
        page = evaluation.render_report(result, source, datetime.now(UTC))
        report.write_text(page, encoding="utf-8")
    if scores:
        write_scores(scores, readings)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, [])}


def _flags(values: dict[str, Any]) -> str:
    return ", ".join(f"--{name.replace('_', '-')}" for name in values)


def _checked(**values: Any) -> EvaluationOptions:
    try:
        return EvaluationOptions(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        if not problem["loc"]:
            raise InvalidRequest(str(problem["ctx"]["error"])) from None
        name = str(problem["loc"][0]).replace("fractions", "fraction").replace("params", "param")
        raise InvalidRequest(f"{_flags({name: None})}: {problem['msg']}.") from None


def _sizes(texts: list[str]) -> list[int]:
    sizes: list[int] = []
    for text in (part.strip() for each in texts for part in each.split(",")):
        found = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", text)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else None
        if not span:
            raise InvalidRequest(f"--train-per-subject takes 5, or 1,3,5, or 1-9, not {text!r}.")
        sizes += span
    return sizes


def _folders(gallery: Path, probes: Path | None, training: Path | None) -> list[Path]:
    if probes is None:
        if training:
            raise InvalidRequest("--training needs --probes. Or use --protocol separate-subjects.")
        return [gallery]
    fitted = [gallery, training] if training else [gallery]
    for other in fitted:
        first, second = probes.resolve(), other.resolve()
        if first.is_relative_to(second) or second.is_relative_to(first):
            raise InvalidRequest(
                f"{probes} and {other} overlap, so probes would be trained on. Keep them apart."
            )
    return [gallery, probes, *fitted[1:]]


def _print(result: Evaluation) -> None:
    say(tables.headline(result))
    for make in (
        tables.ranking_table,
        tables.service_table,
        tables.groups_table,
        tables.open_set_table,
        tables.verification_table,
        tables.ensemble_table,
    ):
        if (table := make(result)).rows:
            typer.secho(f"\n{table.title}", bold=True)
            print_table(table.columns, table.rows)
    say("")
    for note in tables.notes(result):
        say(note)
    failed = [f"{each.file} ({each.code})" for each in result.failed_to_enroll]
    skipped = [f"{each.subject} ({each.image_count})" for each in result.skipped_subjects]
    for title, names in (("Failed to enroll", failed), ("Too few images", skipped)):
        if names:
            say("")
            say(f"{title}:")
        for name in names[:_NAMES_SHOWN]:
            say(f"  {name}")
        if len(names) > _NAMES_SHOWN:
            say(f"  and {len(names) - _NAMES_SHOWN:,} more, which --json and --report list")
