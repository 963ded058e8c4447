"""`facespace identify`."""

from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from facespace.cli.common import AsJson, GalleryName, MinFaceSize
from facespace.cli.output import print_json, print_table, progress_bar, say
from facespace.cli.photos import Repeats, print_photos
from facespace.cli.services import open_service
from facespace.service import galleries
from facespace.service.folders.reading import photos_in, read_each
from facespace.service.folders.records import FailedFile
from facespace.service.recognition import identification
from facespace.service.recognition.records import Identification
from facespace.service.text.spreadsheets import csv_lines
from facespace.store.files import check_new_file, new_file

Result = dict[str, Any]

_FACE_COLUMNS = "subject", "display_name", "subject_id", "score", "threshold", "reason"
_BOX_COLUMNS = "x", "y", "width", "height"
_CSV_HEADINGS = "file", *_FACE_COLUMNS, *_BOX_COLUMNS, "candidate"


@dataclass
class _Tally:
    """The counts for the summary that follows the answers."""

    photos: int = 0
    named: int = 0
    unknown: int = 0
    failures: list[FailedFile] = field(default_factory=list)
    details: set[str] = field(default_factory=set)

    def counted(self, file: Path, answer: Identification | FailedFile) -> Result:
        """The answer as --json shows it."""
        if isinstance(answer, FailedFile):
            self.failures.append(answer)
            return {"image": str(file), "error": {"code": answer.code, "detail": answer.detail}}
        self.photos += 1
        self.named += sum(face.subject is not None for face in answer.faces)
        self.unknown += sum(face.subject is None for face in answer.faces)
        if answer.detail:
            self.details.add(answer.detail)
        return {"image": str(file), **answer.model_dump(mode="json")}


def identify(
    gallery: GalleryName,
    places: Annotated[
        list[Path], Argument(metavar="FILE_OR_FOLDER...", help="Photos, or folders of them.")
    ],
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write a row for each face to this new file.")
    ] = None,
    top_k: Annotated[int, Option(min=1, max=1000, help="Candidates for each face.")] = 3,
    min_face_size: MinFaceSize = None,
    repeats: Repeats = False,
    as_json: AsJson = False,
) -> None:
    if csv:
        check_new_file(csv)
    with open_service() as service, new_file(csv) if csv else nullcontext() as spreadsheet:
        identified = partial(
            identification.identify,
            service,
            galleries.find(service, gallery),
            top_k=top_k,
            min_face_size=min_face_size,
            repeats=repeats,
        )
        files = photos_in(places)
        tally = _Tally()
        with (
            progress_bar("Identifying", shown=len(files) > 1) as progress,
            closing(
                read_each(files, lambda _, photo: identified(photo), service.workers, progress)
            ) as answers,
        ):
            # Only --json keeps whole answers, which would fill memory on a large archive.
            results: Iterable[Result] = starmap(tally.counted, answers)
            if as_json:
                results = list(results)
            if spreadsheet:
                spreadsheet.writelines(csv_lines(_CSV_HEADINGS, _csv_rows(results)))
            rows = list(_table_rows(results))
    if as_json:
        print_json({"results": results})
    elif csv:
        print_photos(tally.photos, tally.failures)
        say(f"Faces: {tally.named:,} named, {tally.unknown:,} unknown. Each has a row in {csv}.")
    else:
        print_table(["Image", "Subject", "Score", "Threshold", "Box"], rows)
    for detail in tally.details:
        say(detail, aside=True)
    if tally.failures:
        raise typer.Exit(1)


def _csv_rows(results: Iterable[Result]) -> Iterator[list[Any]]:
    for result in results:
        for face in result.get("faces", []):
            box = (face["box"][edge] for edge in _BOX_COLUMNS)
            unnamed = face["subject"] is None and face["candidates"]
            best = face["candidates"][0]["subject"] if unnamed else None
            yield [result["image"], *(face[column] for column in _FACE_COLUMNS), *box, best]


def _table_rows(results: Iterable[Result]) -> Iterator[list[str]]:
    for result in results:
        if "error" in result:
            yield [result["image"], f"({result['error']['code']}: {result['error']['detail']})"]
        elif not result["faces"]:
            yield [result["image"], "(no face)"]
        for face in result.get("faces", []):
            scores = face["score"], face["threshold"]
            figures = ["-" if each is None else f"{each:.3f}" for each in scores]
            box = "{width}x{height}+{x}+{y}".format(**face["box"])
            yield [result["image"], face["subject"] or "(unknown)", *figures, box]
