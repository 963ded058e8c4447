"""What every use case works with: one process's database connections, networks and caches."""

import threading

from facespace.service.monitoring.metrics import Metrics
from facespace.service.runtime.extractors import Extractors
from facespace.service.runtime.memory import open_budget
from facespace.service.runtime.settings import Settings
from facespace.service.runtime.spaces import Spaces
from facespace.service.runtime.storage import Storage
from facespace.vision import MemoryBudget, core_count


class Service(Storage):
    def __init__(
        self,
        settings: Settings,
        *,
        workers: int | None = None,
        serving: bool = False,
        memory: MemoryBudget | None = None,
    ) -> None:
        """`serving` is for a server, which has job threads and must not keep callers waiting."""
        super().__init__(settings)
        self.memory = memory or open_budget(settings, serving=serving)
        self.workers = workers or core_count()
        self.serving = serving
        self.extractors = Extractors(settings.networks_dir, self.memory, patient=not serving)
        self.spaces = Spaces(self.extractors, self.read, self.memory)
        self.metrics = Metrics()
        self.jobs_announced = 0
        self._announcement = threading.Condition()

    def announce_job(self) -> None:
        """Wake this process's job threads. Other processes find the job when they next look."""
        with self._announcement:
            self.jobs_announced += 1
            self._announcement.notify_all()

    def await_job(self, announced_before: int, seconds: float) -> None:
        with self._announcement:
            self._announcement.wait_for(lambda: self.jobs_announced != announced_before, seconds)
