"""`facespace watch`."""

import json
from contextlib import ExitStack, suppress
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
from facespace.service.runtime.names import checked_source, clean_filename
from facespace.service.visits import expiry, webhooks
from facespace.service.visits.records import Visit
from facespace.vision.video import require_pyav
from facespace.vision.video.sources import source_of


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
) -> None:
    if context.args:
        raise InvalidRequest("Give one gallery and one source. Put quotes around a name's words.")

    require_pyav()
    from facespace.service.visits.watching import Watcher  # needs PyAV, which is optional

    watched = source_of(source)
    label = checked_source(name or "") or (
        clean_filename(watched.name) if isinstance(watched, Path) else watched.label
    )
    tell = partial(say, aside=True)
    with open_service() as service, ExitStack() as stack, suppress(KeyboardInterrupt):
        searched, receiver = galleries.find(service, gallery), None
        stack.enter_context(expiry.expiring(service))
        if webhook is not None:
            if not webhook_secret:
                path = service.settings.data_dir / webhooks.SECRET_FILE
                webhook_secret = webhooks.stored_secret(path)
                tell(f"Webhooks are signed with the secret in {path}.")
            receiver = stack.enter_context(webhooks.Webhook(webhook, webhook_secret, tell))

        def on_visit(visit: Visit) -> None:
            line = json.dumps(visit.model_dump(mode="json"))
            if receiver:
                receiver.post(line.encode())
            typer.echo(line)

        watcher = Watcher(service, searched, label, min_face_size, on_visit, tell)
        if isinstance(watched, Path):
            watcher.watch_file(watched)
        else:
            watcher.watch_camera(watched)
