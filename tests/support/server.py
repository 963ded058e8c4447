"""A real `facespace serve` process, and the commands beside it."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
import uuid
import weakref
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx

from tests.support.assets import networks_dir

ADMIN_KEY = "8c0f6a52-3b7e-4d19-a6c4-5e2d91f07b38"
FACESPACE = [sys.executable, "-m", "facespace"]


def eventually(check, seconds=90):
    """The first true value of `check`. The limit only ends a hang; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def path_of(gallery, *parts):
    return "/".join(["/v1/galleries", *(quote(str(part), safe="") for part in (gallery, *parts))])


class Server:
    """Settings are FACESPACE_* variables, in lower case and without the prefix; None unsets one."""

    def __init__(self, data_dir, *, command=FACESPACE, arguments=(), environment=None, **settings):
        self.data_dir = Path(data_dir)
        self.log_file = self.data_dir.with_name(f"server-{uuid.uuid4().hex}.log")
        self.command, self.arguments = command, arguments
        defaults = {"data_dir": data_dir, "networks_dir": networks_dir(), "api_key": ADMIN_KEY}
        self.environment = {
            **{name: value for name, value in os.environ.items() if "FACESPACE_" not in name},
            **{
                f"FACESPACE_{name.upper()}": str(value)
                for name, value in (defaults | settings).items()
                if value is not None
            },
            **(environment or {}),
        }
        self.process = self.client = self.url = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def launch(self):
        with self.log_file.open("a") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                [*self.command, "serve", "--port", "0", *self.arguments],
                env=self.environment,
                cwd=self.data_dir.parent,
                stdout=log,
                stderr=log,
            )
        return self

    def await_ready(self):
        def address():
            assert self.process.poll() is None, self.log
            return re.search(r"ready at (http://[\d.:]+)", self.log[self._log_start :])

        self.url = eventually(address)[1]
        self.client = self.client_with(ADMIN_KEY)
        self.client.get("/readyz").raise_for_status()
        return self

    def start(self):
        return self.launch().await_ready()

    def stop(self, how=signal.SIGTERM):
        if self.client:
            self.client.close()
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)

    @property
    def log(self):
        return self.log_file.read_text()

    def client_with(self, key):
        """It is closed with this object, and not by `stop`, as it may still await an answer."""
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=300, trust_env=False)
        weakref.finalize(self, client.close)
        return client

    def run(self, *arguments):
        """Run a command on this server's database."""
        return subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        )

    def run_json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def new_key(self, scope, gallery=None):
        """A running server makes it, since a command takes half a second to start."""
        is_running = self.client and not self.client.is_closed
        if is_running and self.environment.get("FACESPACE_API_KEY") == ADMIN_KEY:
            made = self.client.post("/v1/keys", json={"scope": scope, "gallery": gallery})
            return made.raise_for_status().json()["key"]
        tie = ["--gallery", gallery] if gallery else []
        return self.run_json("keys", "create", "--scope", scope, *tie)["key"]


def altered(code):
    """The command, with some Python run first: to die at an exact step, or be a later release."""
    preamble = "import os, signal\ndef die(*_, **__): os.kill(os.getpid(), signal.SIGKILL)\n"
    return [sys.executable, "-c", f"{preamble}{code}\nfrom facespace.cli.main import main\nmain()"]


IMPATIENT = altered(
    "from facespace.service.runtime import storage\nstorage.SCRUB_PATIENCE_SECONDS = 0"
)


@contextmanager
def long_read(server):
    """Keeps deleted bytes in SQLite's files, as a backup does."""
    with closing(sqlite3.connect(server.data_dir / "facespace.db")) as connection:
        connection.execute("BEGIN")
        connection.execute("SELECT count(*) FROM subjects").fetchall()
        yield


def dying_after(module, function, calls=1):
    """The command, killed as by `kill -9` when that function has returned so many times."""
    return altered(
        f"import itertools, {module} as module\n"
        f"original, count = module.{function}, itertools.count(1)\n"
        "def fatal(*args, **kwargs):\n"
        "    result = original(*args, **kwargs)\n"
        f"    return die() if next(count) == {calls} else result\n"
        f"module.{function} = fatal"
    )
