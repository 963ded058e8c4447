"""`facespace watch`."""

import atexit
import os
from contextlib import suppress
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facespace.cli.common import MinFaceSize, checked_settings
from facespace.cli.output import say
from facespace.cli.services import open_service
from facespace.errors import InvalidRequest, UnsupportedVideo
from facespace.service.text.names import checked_source, clean_filename
from facespace.service.visits.scene import Viewing
from facespace.vision import keep_heap_small
from facespace.vision.video import require_pyav
from facespace.vision.video.sources import source_of

_tell = partial(say, aside=True)


def watch(
    context: typer.Context,
    gallery: Annotated[str | None, Argument(metavar="GALLERY", help="The gallery's name.")] = None,
    source: Annotated[
        str | None,
        Argument(
            metavar="SOURCE",
            envvar="FACESPACE_CAMERA",
            help="A video file; a camera's rtsp(s):// address, or http(s):// for MJPEG, HLS or a "
            "snapshot; or a webcam: its number, /dev/video*, or on Windows video=NAME.",
        ),
    ] = None,
    config: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A TOML file with the gallery, its cameras, and MQTT or webhooks. It takes the "
            "place of the arguments and the options for one camera.",
        ),
    ] = None,
    check: Annotated[
        bool,
        Option("--check", help="Connect once to each camera and outlet, and say what was found."),
    ] = False,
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
    """Ctrl-C or SIGTERM reports those who are still undecided, and ends with status 0.

    A watcher that can't go on ends with status 1. With --config, no camera's failure ends it.
    Each outage, and each visit that is given up, is told on standard error.
    """
    require_pyav()
    # These need PyAV, which is optional.
    from facespace.service.cameras import checking, webhooks
    from facespace.service.cameras.supervisor import Supervisor
    from facespace.service.cameras.watches import Watched, WatchPlan

    @cache
    def usual_secret() -> str:
        if webhook_secret:
            return webhook_secret
        path = checked_settings(create=False).data_dir / webhooks.SECRET_FILE
        _tell(f"Webhooks are signed with the secret in {path}.")
        return webhooks.stored_secret(path)

    if config:
        given = gallery, webhook, name, min_face_size, aspect, rotate, certificate
        if any(each is not None for each in given):
            raise InvalidRequest(
                "With --config, the file says everything. Only --check may follow."
            )
        if find_spec("paho") is None:
            raise UnsupportedVideo(
                "--config needs paho-mqtt. In your clone of Facespace, run: pip install '.[video]'"
            )
        from facespace.service.cameras.config import read

        plan = read(config, usual_secret)
    elif gallery is None or source is None or context.args:
        raise InvalidRequest(
            "Give one gallery and one source, or --config. Put quotes around a name's words."
        )
    else:
        watched = source_of(source, certificate)
        label = checked_source(name or "") or (
            clean_filename(watched.name) if isinstance(watched, Path) else watched.label
        )
        camera = Watched(label, watched, Viewing(min_face_size, aspect, rotate))
        outlets = [] if webhook is None else [webhooks.VisitWebhook(webhook, usual_secret())]
        plan = WatchPlan(gallery, [camera], outlets)

    # FFmpeg calls into Python from a camera's thread, which crashes once Python has shut down. So
    # the process ends before that, with everything closed and any error printed.
    status = 1
    atexit.register(lambda: os._exit(status))
    keep_heap_small()
    has_passed = not check
    with open_service() as service, suppress(KeyboardInterrupt):
        if check:
            has_passed = checking.passes(service, plan, say)
        else:
            Supervisor(service, plan, lambda visit: typer.echo(visit.json_line()), _tell).run()
    status = 0 if has_passed else 1
    raise typer.Exit(status)
