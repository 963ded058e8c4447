"""`facespace train` and `facespace identify`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from facespace import errors
from facespace.cli.common import (
    AsJson,
    GalleryName,
    open_service,
    parse_params,
    print_json,
    print_table,
    progress_bar,
    say,
)

if TYPE_CHECKING:
    from facespace.service.galleries import GalleryRow
    from facespace.service.runtime.service import Service

_FILE_ERRORS = (errors.UnsupportedImage, errors.DamagedImage, errors.TooLarge)


def train(
    gallery: GalleryName,
    method: Annotated[str | None, Option(help="By default, ifface-regularized.")] = None,
    param: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="May be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on a gallery, and make it active."""
    from facespace.service import galleries
    from facespace.service.jobs.performing import perform_here, result_of
    from facespace.service.models import training

    with open_service() as service:
        started = training.start(
            service,
            galleries.find(service, gallery),
            method or training.DEFAULT_METHOD,
            parse_params(param or []),
        )
        with progress_bar("Training") as on_progress:
            perform_here(service, training.TRAIN, started, on_progress)
            model = result_of(service, training.TRAIN, started)
    if as_json:
        return print_json(model)
    return say(
        f"Model {model.version} is active: {model.method}, {model.dimensions} dimensions, from "
        f"{model.image_count} images of {model.subject_count} subjects."
    )


def identify(
    gallery: GalleryName,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Photos.")],
    top_k: Annotated[int, Option(min=1, max=1000, help="Candidates for each face.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Say who is in each photo. Ends with status 1 if a file can't be read."""
    from facespace.service import galleries

    with open_service() as service:
        searched = galleries.find(service, gallery)
        results = [
            {"image": str(each), **_identify(service, searched, each, top_k)} for each in images
        ]
    if as_json:
        print_json({"results": results})
    else:
        rows = [row for result in results for row in _rows(result)]
        print_table(["Image", "Subject", "Score", "Threshold", "Box"], rows)
        for detail in {result["detail"] for result in results if result.get("detail")}:
            say(detail, aside=True)
    if any("error" in result for result in results):
        raise typer.Exit(1)


def _identify(service: "Service", gallery: "GalleryRow", image: Path, top_k: int) -> dict[str, Any]:
    from facespace.service.features.enrollable import MAX_FILE_BYTES
    from facespace.service.recognition import identification

    try:
        with image.open("rb") as stream:
            photo = stream.read(MAX_FILE_BYTES + 1)
        return identification.identify(service, gallery, photo, top_k).model_dump(mode="json")
    except OSError as error:
        return {"error": {"code": errors.InvalidRequest.code, "detail": f"{error.strerror}."}}
    except _FILE_ERRORS as refusal:
        return {"error": {"code": refusal.code, "detail": refusal.detail}}


def _rows(result: dict[str, Any]) -> Iterator[list[str]]:
    if "error" in result:
        yield [result["image"], f"({result['error']['code']}: {result['error']['detail']})"]
    elif not result["faces"]:
        yield [result["image"], "(no face)"]
    for face in result.get("faces", []):
        figures = [
            "-" if each is None else f"{each:.3f}" for each in (face["score"], face["threshold"])
        ]
        box = "{width}x{height}+{x}+{y}".format(**face["box"])
        yield [result["image"], face["subject"] or "(unknown)", *figures, box]
