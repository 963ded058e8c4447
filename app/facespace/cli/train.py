"""`facespace train`."""

from typing import Annotated

from typer import Option

from facespace.cli.common import AsJson, GalleryName, parse_params
from facespace.cli.output import print_json, progress_bar, say
from facespace.cli.services import open_service
from facespace.service import galleries
from facespace.service.jobs.performing import perform_here, result_of
from facespace.service.models import training


def train(
    gallery: GalleryName,
    method: Annotated[str | None, Option(help="By default, ifface-regularized.")] = None,
    param: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="May be repeated. GET /v1/methods lists them."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """A `pixels` gallery gains much from it, and an `embedding` gallery next to nothing."""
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
