"""A watcher's own view of whether a camera is up, which it tells its outlets and the database."""

import time

from facespace.service.cameras.events import CameraEvent
from facespace.service.cameras.watches import Watch
from facespace.service.visits.watching import live_clock
from facespace.store.cameras import CameraRow, State
from facespace.vision.video.cameras import Camera
from facespace.vision.video.pairs import StreamPair

# A shorter silence, as during a reconnection, is no news.
_DOWN_SECONDS = 15.0


class Pulse:
    def __init__(self, watch: Watch, camera: Camera | StreamPair) -> None:
        self._watch, self._camera = watch, camera
        self._began = time.monotonic()
        self._since = time.time()
        self._state: State | None = None
        """None until the first frame has come, or is overdue."""

    def take(self) -> CameraEvent | None:
        """The event, if the camera's state has changed since the last call."""
        before, shown_at = self._state, self._camera.shown_at
        if time.monotonic() - (shown_at or self._began) > _DOWN_SECONDS:
            self._state = "down"
        elif shown_at:
            self._state = "up"
        if self._state is None or self._state == before:
            return None
        self._since = live_clock(shown_at or self._began)
        is_news = before is not None or self._state == "down"
        return CameraEvent(self._watch.name, self._state, self.detail, is_news)

    @property
    def detail(self) -> str | None:
        usual = {"up": None, "down": "It sends no pictures.", None: "Connecting."}
        return self._camera.trouble or usual[self._state]

    def row(self, gallery_id: int) -> CameraRow:
        shown_at = self._camera.shown_at
        return CameraRow(
            gallery_id=gallery_id,
            name=self._watch.name,
            state=self._state or "down",
            since=self._since,
            renewed_at=time.time(),
            last_frame_at=live_clock(shown_at) if shown_at else None,
            face_size=self._watch.face_size,
            detail=self.detail,
        )
