"""`facespace watch`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facespace.cli.common import GalleryName, MinFaceSize
from facespace.cli.output import say
from facespace.cli.services import open_service
from facespace.errors import InvalidRequest
from facespace.service import galleries
from facespace.service.text.names import checked_source, clean_filename
from facespace.service.visits import log, webhooks
from facespace.service.visits.records import Visit
from facespace.service.visits.scene import Viewing
from facespace.vision.video import require_pyav
from facespace.vision.video.sources import source_of

# For the webhook, once the command has been told to stop.
_LAST_CHANCE_SECONDS = 1.5


def watch(
    context: typer.Context,
    gallery: GalleryName,
    source: Annotated[
        str,
        Argument(
            metavar="SOURCE",
            envvar="FACESPACE_CAMERA",
            help="A video file, a webcam's number, or a camera's rtsp:// or http:// address.",
        ),
    ],
    webhook: Annotated[
        str | None, Option(metavar="URL", help="Also post each visit there, signed.")
    ] = None,
    webhook_secret: Annotated[
        str | None,
        Option(
            metavar="whsec_...",
            envvar="FACESPACE_WEBHOOK_SECRET",
            help="By default, one is made and kept in webhook.secret in the data folder.",
        ),
    ] = None,
    name: Annotated[
        str | None,
        Option(help="Each visit's `source`. By default, the file's name or the camera's host."),
    ] = None,
    min_face_size: MinFaceSize = None,
    aspect: Annotated[
        str | None,
        Option(metavar="16:9", help="The picture's true shape, where the source doesn't state it."),
    ] = None,
    rotate: Annotated[
        int | None,
        Option(
            metavar="0|90|180|270",
            help="The clockwise turn that makes the picture upright. By default, it is found.",
        ),
    ] = None,
    certificate: Annotated[
        Path | None,
        Option(metavar="FILE", help="The camera's own TLS certificate, or its issuer's, as PEM."),
    ] = None,
) -> None:
    if context.args:
        raise InvalidRequest("Give one gallery and one source. Put quotes around a name's words.")

    require_pyav()
    from facespace.service.visits.watch_loops import Watch  # needs PyAV, which is optional

    watched = source_of(source, certificate)
    label = checked_source(name or "") or (
        clean_filename(watched.name) if isinstance(watched, Path) else watched.label
    )
    tell = partial(say, aside=True)
    with open_service() as service, suppress(KeyboardInterrupt):
        searched = galleries.find(service, gallery)
        receiver = None
        if webhook is not None:
            if not webhook_secret:
                path = service.settings.data_dir / webhooks.SECRET_FILE
                webhook_secret = webhooks.stored_secret(path)
                tell(f"Webhooks are signed with the secret in {path}.")
            may_send = partial(log.is_still_true, service, searched)
            receiver = webhooks.Webhook(webhook, webhook_secret, may_send, tell)

        def on_visit(visit: Visit) -> None:
            if receiver:
                receiver.post(visit)
            typer.echo(visit.json_line())

        viewing = Viewing(min_face_size, aspect, rotate)
        watch = Watch(service, searched, label, viewing, on_visit, tell)
        try:
            if isinstance(watched, Path):
                watch.file(watched)
            else:
                watch.camera(watched)
            if receiver:
                receiver.flush()
        finally:
            if receiver:
                receiver.flush(_LAST_CHANCE_SECONDS)
