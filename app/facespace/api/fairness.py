"""Two ways to share something between clients, so that none can keep it from the others.

Both belong to the event loop, so they need no lock.
"""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager

from facespace.errors import Overloaded

_BUSY = (
    "The server has as much work from this key as it can queue. Try again in a moment, send "
    "fewer requests at once, or add a replica."
)


class Quota:
    """A client may hold only a part of what the others leave free, so a newcomer finds room.

    The total is `for_one_client / part`. With a `part` of a half, one client gets half of that,
    the next a quarter, and so on.
    """

    def __init__(self, for_one_client: int, part: float = 0.5) -> None:
        self.for_one_client = for_one_client
        self.used = 0
        self._part = part
        self._held = Counter[Hashable]()

    def has_room(self, client: Hashable, amount: int = 1) -> bool:
        held = self._held[client]
        return held + amount <= self.for_one_client - self._part * (self.used - held)

    def take(self, client: Hashable, amount: int = 1) -> None:
        if not self.has_room(client, amount):
            raise Overloaded(_BUSY)
        self._held[client] += amount
        self.used += amount

    def give_back(self, client: Hashable, amount: int = 1) -> None:
        self._held[client] -= amount
        self.used -= amount
        if not self._held[client]:
            del self._held[client]

    @contextmanager
    def holding(self, client: Hashable) -> Iterator[None]:
        self.take(client)
        try:
            yield
        finally:
            self.give_back(client)


class Turns:
    """Decides whose work runs. Clients that want to run share `width` threads equally.

    Running work can't be stopped, so a client that is below its share doesn't wait for it, but
    starts beside it, on up to `most` threads in all.
    """

    def __init__(self, width: int, most: int) -> None:
        self.most = most
        self._width = width
        self._running = Counter[Hashable]()
        self._waiting: dict[Hashable, deque[asyncio.Future[None]]] = {}

    @asynccontextmanager
    async def turn(self, client: Hashable) -> AsyncIterator[None]:
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(client, deque()).append(granted)
        self._grant()
        try:
            await granted
            yield
        finally:
            if granted.done() and not granted.cancelled():
                self._running[client] -= 1
                if not self._running[client]:
                    del self._running[client]
            self._grant()

    def _grant(self) -> None:
        while self._waiting and (total := self._running.total()) < self.most:
            client = min(self._waiting, key=self._running.__getitem__)
            share = max(1, self._width // len(self._running.keys() | self._waiting.keys()))
            if total >= self._width and self._running[client] >= share:
                return
            # Putting the client back at the end lets those with equal claims take turns.
            queue = self._waiting.pop(client)
            granted = queue.popleft()
            if queue:
                self._waiting[client] = queue
            if not granted.cancelled():
                self._running[client] += 1
                granted.set_result(None)
