"""Trying a plan: one connection to each camera and outlet, all at the same time."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

from facespace.service import galleries
from facespace.service.cameras.watches import WatchPlan
from facespace.service.runtime.service import Service
from facespace.service.visits.scene import Viewing, require_embeddings
from facespace.vision.video.cameras import Camera
from facespace.vision.video.causes import cause_of
from facespace.vision.video.clips import Clip
from facespace.vision.video.framing import Framing
from facespace.vision.video.sources import CameraSource


def passes(service: Service, plan: WatchPlan, say: Callable[[str], None]) -> bool:
    """Say a line about each part of the plan, and return whether all of them work."""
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
        results = {part: threads.apply_async(check) for part, check in checks.items()}
        for part, result in results.items():
            try:
                say(f"ok      {part}: {result.get()}")
            except Exception as error:
                say(f"FAILED  {part}: {cause_of(error)}.")
    return all(result.successful() for result in results.values())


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
