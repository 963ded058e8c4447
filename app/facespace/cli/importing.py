"""`facespace import`."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from facespace.cli.common import AsJson, GalleryName
from facespace.cli.output import print_json, print_table, progress_bar, say
from facespace.cli.services import open_service, scratch_service
from facespace.service.recognition.auditing import Audit
from facespace.service.runtime.settings import Settings
from facespace.service.tags.importing import TagCounts, TaggedFaces
from facespace.service.transfer.local import dry_run_path, import_path
from facespace.service.transfer.records import FileOutcome, ImportPlan, ImportResult
from facespace.service.transfer.rosters.reading import MAX_ROSTER_BYTES, roster_file
from facespace.service.transfer.sources import Hints

_NAMES_SHOWN = 10
_LINES_SHOWN = 50


def import_(
    gallery: GalleryName,
    source: Annotated[
        Path, Argument(metavar="FOLDER_OR_ZIP", help="With one subfolder for each subject.")
    ],
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the people that it would make, and store nothing.")
    ] = False,
    tags: Annotated[
        bool, Option("--tags", help="Take the names from the photos' XMP face regions.")
    ] = False,
    depth: Annotated[
        int | None,
        Option(metavar="N", help="The level that names the people: 1 is the folder's own entries."),
    ] = None,
    subject: Annotated[
        str | None, Option(help="Enroll every photo under this name, whatever its folder.")
    ] = None,
    roster: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV or xlsx with a row for each person.")
    ] = None,
    key: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The roster's column that matches folder or file names."),
    ] = None,
    display_name: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="That of display names, or several as First+Last. The rest are metadata.",
        ),
    ] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The roster's sheet, if several have that column.")
    ] = None,
    encoding: Annotated[
        str, Option(help="Of a CSV roster or a zip's file names: cp1252, cp850, cp949...")
    ] = "utf-8",
    features: Annotated[
        Literal["embedding", "pixels"] | None,
        Option(help="For a new gallery; embedding by default."),
    ] = None,
    embedder: Annotated[
        str | None,
        Option(metavar="NAME", help="For a new gallery; an export's own or sface by default."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Each top folder is a person, and a loose file is named after the file.
    A lone top folder that holds only folders is looked into.
    With --tags, up to 36 varied faces of each tagged person are enrolled instead.

    Ends with status 1 if every file was refused.
    """
    content = None
    if roster:
        with roster.open("rb") as stream:
            content = stream.read(MAX_ROSTER_BYTES + 1)
    members = roster_file(content, key, display_name, sheet)
    hints = Hints(encoding, subject, depth, members, features, embedder)
    with (
        progress_bar("Importing", shown=tags or not dry_run) as progress,
        TaggedFaces(progress) if tags else nullcontext() as faces,
    ):
        # The first database is created only by an import that passes its checks.
        is_first = Settings().lacks_database
        report: ImportPlan | ImportResult
        if dry_run or is_first:
            with scratch_service() if is_first else open_service() as service:
                report = dry_run_path(service, gallery, source, hints, faces)
            hints = replace(hints, is_checked=True)
        if not dry_run:
            with open_service(create=True) as service:
                report = import_path(service, gallery, source, hints, progress, faces)
    _print(report, faces.counts if faces else None, as_json)
    if isinstance(report, ImportResult) and 0 < report.refused == len(report.files):
        raise typer.Exit(1)


def _print(report: ImportPlan | ImportResult, tags: TagCounts | None, as_json: bool) -> None:
    if as_json:
        print_json(report.model_dump(mode="json") | ({"tags": asdict(tags)} if tags else {}))
        return
    if tags:
        say(
            f"Regions: {tags.regions:,} in {tags.photos:,} photos. Left out: "
            f"{tags.without_name:,} without a name, {tags.without_face:,} without a face, "
            f"{tags.not_people:,} pets, things or ignored, {tags.poor:,} too poor to enroll, "
            f"{tags.written_by_tag:,} written by `facespace tag`, {tags.spare:,} not needed."
        )
        _say_names("People without a usable face", tags.people_left_out, _LINES_SHOWN)
    if isinstance(report, ImportPlan):
        _say_plan(report)
    else:
        _say_result(report)


def _say_plan(plan: ImportPlan) -> None:
    headings = ["Subject", "Photos", "New", *(["Display name"] if plan.roster else [])]
    rows = [
        [each.name, each.photo_count, "yes" if each.is_new else "no", each.display_name or ""]
        for each in plan.subjects
    ]
    print_table(headings, (row[: len(headings)] for row in rows))
    _say_refusals(plan.refused_files)
    _say_left_over(plan)
    new = sum(each.is_new for each in plan.subjects)
    photos = sum(each.photo_count for each in plan.subjects)
    strangers = f"Known strangers: {plan.known_strangers}. " if plan.known_strangers else ""
    say(
        f"Subjects: {len(plan.subjects)}, of them {new} new. Photos: {photos}. {strangers}"
        f"Ignored as not photos: {plan.ignored}. Nothing was stored."
    )


def _say_result(result: ImportResult) -> None:
    _say_refusals([file for file in result.files if file.outcome == "refused"])
    say(
        f"{result.enrolled} enrolled, {result.duplicate} duplicate, {result.refused} refused, "
        f"{result.ignored} ignored as not photos."
    )
    if names := sorted({file.subject for file in result.files if file.image and file.subject}):
        _say_names("Subjects", names, _NAMES_SHOWN)
    _say_left_over(result)
    if result.audit is None:
        say("The photos were not audited: the gallery is too large for the memory budget.")
    else:
        _say_audit(result.audit, {file.image: file.file for file in result.files})


def _say_refusals(files: Sequence[FileOutcome]) -> None:
    _say_lines([f"Refused {file.file} ({file.code}): {file.detail}" for file in files])


def _say_left_over(report: ImportPlan | ImportResult) -> None:
    _say_names("Folders left out, as nobody renamed them", report.unnamed_folders, _NAMES_SHOWN)
    if roster := report.roster:
        rows = [f"{each.key or '?'} (row {each.row})" for each in roster.rows_without_photos]
        _say_names("Rows without photos", rows, _LINES_SHOWN)
        _say_names("Photos without a row", roster.subjects_without_rows, _LINES_SHOWN)


def _say_audit(audit: Audit, paths: dict[str | None, str]) -> None:
    lines = []
    for image in audit.images:
        other = image.other_subject
        fault = f"looks like {other}" if other else f"is unlike the other photos of {image.subject}"
        file = paths.get(image.id, image.filename)
        lines.append(f"Check {'' if image.subject else 'the known stranger '}{file}: it {fault}.")
    verdicts = {"same_person": "seem to be one person", "confusable": "may be taken for each other"}
    lines += [
        f"Check {' and '.join(pair.subjects)}: they {verdicts[pair.verdict]}."
        for pair in audit.pairs
    ]
    _say_lines(lines)


def _say_lines(lines: Sequence[str]) -> None:
    for line in lines[:_LINES_SHOWN]:
        say(line)
    if len(lines) > _LINES_SHOWN:
        say(f"... and {len(lines) - _LINES_SHOWN} more. --json lists them all.")


def _say_names(title: str, names: Sequence[str], most: int) -> None:
    if names:
        end = ", ... (--json lists them all)" if len(names) > most else "."
        say(f"{title} ({len(names)}): {', '.join(names[:most])}{end}")
