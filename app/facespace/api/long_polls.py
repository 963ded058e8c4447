"""Requests that wait for a gallery's next visit. While none comes, they cost nothing each."""

import asyncio
from collections.abc import Callable

from starlette.requests import Request

from facespace.api.workload import Workload
from facespace.errors import Refusal
from facespace.store.galleries import GalleryRow

_POLL_SECONDS = 0.1


class LongPolls:
    """Holds the requests that wait for a new visit.

    Any process may log one, so one task for each gallery polls the database for all of them.
    """

    def __init__(self, workload: Workload, newest_id: Callable[[GalleryRow], int]) -> None:
        self._workload, self._newest_id = workload, newest_id
        self._waiting: dict[int, dict[asyncio.Future[None], int]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def wait(self, request: Request, gallery: GalleryRow, seen: int, seconds: float) -> bool:
        """Wait, and return True once the log's newest id is not `seen`, or can't be read.

        False once the time is up, the client has gone, or the server stops.
        """
        if gallery.id not in self._waiting:
            self._waiting[gallery.id] = {}
            self._tasks.add(task := asyncio.create_task(self._poll(gallery)))
            task.add_done_callback(self._tasks.discard)
        waiting, woken = self._waiting[gallery.id], asyncio.get_running_loop().create_future()
        waiting[woken] = seen
        gone = asyncio.create_task(_disconnection(request))
        try:
            await asyncio.wait([woken, gone], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            waiting.pop(woken, None)
            gone.cancel()
        return woken.done() and not self._workload.stopping

    async def _poll(self, gallery: GalleryRow) -> None:
        waiting = self._waiting[gallery.id]
        try:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                if not waiting or self._workload.stopping:
                    return
                newest = await self._workload.look_up(self._newest_id, gallery)
                for woken in [each for each, seen in waiting.items() if seen != newest]:
                    del waiting[woken]
                    woken.set_result(None)
        except Refusal:
            pass  # each request meets it again when it looks at the log
        finally:
            for woken in self._waiting.pop(gallery.id):
                woken.set_result(None)


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
