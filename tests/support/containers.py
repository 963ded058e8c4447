"""A real memory limit for the processes that a test starts: a control group below its own."""

import re
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.needs import need
from tests.support.server import FACESPACE, eventually


class ControlGroup:
    def __init__(self, folder, version):
        self._folder, self._version = folder, version
        joining = 'echo $$ > "$0/cgroup.procs" && exec "$@"'
        self.command = ["sh", "-c", joining, str(folder), *FACESPACE]
        """Runs `facespace` in the group."""

    def kills(self):
        """How many processes the system has killed for want of memory."""
        events = self._folder / ("memory.oom_control" if self._version == 1 else "memory.events")
        return int(re.search(r"oom_kill (\d+)", events.read_text())[1])


@contextmanager
def limited_to(megabytes):
    """Setting a limit takes root or a delegated group."""
    try:
        own = Path("/proc/self/cgroup").read_text()
        old = re.search(r"^\d+:memory:/(.*)$", own, re.MULTILINE)
        below = f"memory/{old[1]}" if old else own.partition("0::/")[2].strip()
        folder = Path("/sys/fs/cgroup", below, f"facespace-test-{uuid.uuid4().hex}")
        folder.mkdir()
    except OSError as error:
        need(False, f"needs a control group of its own, to set a memory limit: {error.strerror}")
    try:
        limit = folder / ("memory.limit_in_bytes" if old else "memory.max")
        need(limit.exists(), "needs the memory controller in a control group of its own")
        limit.write_text(str(megabytes * 2**20))
        yield ControlGroup(folder, 1 if old else 2)
    finally:
        with suppress(AssertionError):
            eventually(lambda: not (folder / "cgroup.procs").read_text(), 10)
        folder.rmdir()
