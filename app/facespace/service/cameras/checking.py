"""Trying a plan: one connection to each camera and outlet, all at the same time."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple

from facespace.service import galleries
from facespace.service.cameras.outlets import cause_of
from facespace.service.cameras.watches import Plan
from facespace.service.runtime.service import Service
from facespace.service.visits.scene import Viewing, require_embeddings
from facespace.vision.video.cameras import Camera
from facespace.vision.video.clips import Clip
from facespace.vision.video.framing import Framing
from facespace.vision.video.sources import CameraSource


class Finding(NamedTuple):
    subject: str
    is_fine: bool
    detail: str


def findings(service: Service, plan: Plan) -> Iterator[Finding]:
    checks: dict[str, Callable[[], str]] = {
        f"Gallery {plan.gallery}": partial(_gallery, service, plan.gallery)
    }
    for each in plan.cameras:
        checks[f"Camera {each.name}"] = partial(_picture, service, each.source, each.viewing)
        if small := each.small_source:
            checks[f"Small stream of {each.name}"] = partial(_picture, service, small, each.viewing)
    checks |= {outlet.label: outlet.check for outlet in plan.outlets}
    # Unlike an executor's threads, these don't keep Ctrl-C waiting for a silent camera.
    with ThreadPool(len(checks)) as threads:
        yield from threads.imap(lambda pair: _tried(*pair), checks.items())


def _tried(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, check())
    except Exception as error:
        return Finding(subject, False, f"{cause_of(error)}.")


def _gallery(service: Service, name: str) -> str:
    gallery = galleries.find(service, name)
    require_embeddings(service.spaces.of(gallery))
    return f"{gallery.subject_count:,} enrolled."


def _picture(service: Service, source: CameraSource | Path, viewing: Viewing) -> str:
    if isinstance(source, Path):
        with source.open("rb") as file, closing(Clip(file, service.memory).pictures()) as pictures:
            label, picture = source.name, next(pictures)
    else:
        label, picture = source.label, Camera(source, lambda _: None).first_picture()
    frame = Framing(viewing.aspect, viewing.rotate).frame(picture.frame())
    return f"{label} gives pictures of {frame.width}×{frame.height}."
