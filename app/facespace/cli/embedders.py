"""`facespace embedders`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facespace.cli.common import AsJson, GalleryName
from facespace.cli.flags import with_flags
from facespace.cli.output import print_json, print_table, progress_bar, say
from facespace.cli.services import open_service
from facespace.errors import InvalidRequest
from facespace.service import galleries
from facespace.service.embedders import adding, catalog
from facespace.service.embedders.records import AddedEmbedder
from facespace.vision import default_scaling

app = typer.Typer(no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME", help="The embedder's name.")]


@app.command()
def add(
    name: Name,
    file: Annotated[
        Path, Argument(metavar="FILE.onnx", help="From an aligned 112×112 face to a vector.")
    ],
    faces: Annotated[
        list[Path],
        Option(
            metavar="FOLDER",
            help="One subfolder of photos for each person. Repeat it for each kind of faces.",
        ),
    ],
    mean: Annotated[
        str | None, Option(metavar="R,G,B", help="Taken from pixels of 0 to 255; 127.5 by default.")
    ] = None,
    std: Annotated[
        str | None, Option(metavar="R,G,B", help="The divisor after that; 127.5 by default.")
    ] = None,
    bgr: Annotated[
        bool, Option("--bgr", help="The network takes blue first. --mean and --std stay R,G,B.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Store a network, with how strangers score in it, and show how it does beside SFace.

    The file has no external data. Its one input is N×3×112×112 or N×112×112×3,
    in floats or unscaled bytes. The embedding is its first output that has 2 to
    4,096 numbers for each face.

    It takes 46 people, 20 of them with two photos, and 12 in each folder. Give
    hundreds if you can. Only averages are stored.

    A network is refused if it names under 20% of members, under half as many as
    SFace, or over 3% of strangers. The usual scalings are then tried, but one
    that is only a little off can go unnoticed.
    """
    model = file.read_bytes()
    usual = default_scaling(model)
    scaling = replace(
        usual,
        mean=usual.mean if mean is None else _channels(mean, "--mean"),
        std=usual.std if std is None else _channels(std, "--std"),
        bgr=bgr,
    )
    with open_service(create=True) as service, progress_bar("Reading") as progress:
        added = adding.add(service, name, model, scaling, faces, progress)
    if added.advice:
        advice = with_flags(added.advice, {"--mean", "--std", "--bgr"})
        added = added.model_copy(update={"advice": advice})
    return print_json(added) if as_json else _print(added)


@app.command("list")
def list_embedders(as_json: AsJson = False) -> None:
    """List the embedders that a gallery can use."""
    with open_service(create=True) as service:
        found = catalog.every(service)
    if as_json:
        return print_json(found)
    rows = [
        (e.name, e.size, e.people, e.created_at.date() if e.created_at else "built in", e.sha256)
        for e in found.items
    ]
    return print_table(["Name", "Size", "People", "Added", "SHA-256"], rows)


@app.command()
def switch(gallery: GalleryName, name: Name, as_json: AsJson = False) -> None:
    """Switch a gallery to an embedder, and wait for it. Servers keep answering meanwhile."""
    with open_service() as service, progress_bar("Switching") as progress:
        switched = catalog.switch_here(service, galleries.find(service, gallery), name, progress)
    if as_json:
        return print_json(switched)
    return say(f"{switched.name} answers with {switched.embedder}.")


@app.command()
def remove(name: Name, as_json: AsJson = False) -> None:
    """Delete an embedder that no gallery uses."""
    with open_service() as service:
        removed = catalog.remove(service, name)
    return print_json(removed) if as_json else say(f"Removed {removed.name}.")


def _channels(text: str, flag: str) -> tuple[float, float, float]:
    parts = text.split(",")
    try:
        red, green, blue = map(float, parts * 3 if len(parts) == 1 else parts)
    except ValueError:
        raise InvalidRequest(f"{flag} takes one number, or three as R,G,B, not {text!r}.") from None
    return red, green, blue


def _print(added: AddedEmbedder) -> None:
    trial = added.trial
    say(
        f"Added {added.name}: {added.size} numbers for a face, fitted on {added.photos:,} photos "
        f"of {added.people:,} people. {added.failed_to_enroll:,} more photos could not be used."
    )
    say(
        f"In galleries of {trial.gallery_size} people who were left out of the fit, at a false "
        f"match rate of {trial.false_match_rate:.1%}:"
    )
    rows = [
        (name, f"{r.members_named:.1%}", f"{r.members_misnamed:.2%}", f"{r.strangers_named:.2%}")
        for name, r in [(added.name, trial.rates), ("SFace", trial.sface)]
        if r
    ]
    print_table(["Embedder", "Members named", "Given a wrong name", "Strangers named"], rows)
    if not trial.sface:
        say("SFace's file is not at hand, so it was not compared.")
    if added.advice:
        say(added.advice)
    say(f"To use it: facespace embedders switch GALLERY {shlex.quote(added.name)}")
