"""The image's health check. It asks a server for /readyz, and looks at a watcher's heartbeat."""

import argparse
import os
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

HEARTBEAT_SECONDS = 60
LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}

command = os.fsdecode(Path("/proc/1/cmdline").read_bytes()).split("\0")
try:
    if "watch" in command:
        silence = time.time() - Path(os.environ["FACESPACE_HEARTBEAT_FILE"]).stat().st_mtime
        if silence > HEARTBEAT_SECONDS:
            sys.exit(f"The watcher has shown no sign of life for {silence:.0f} seconds.")
    else:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", default=8000, type=int)
        asked, _ = parser.parse_known_args(command)
        server = HTTPConnection(LOOPBACK.get(asked.host, asked.host), asked.port, timeout=8)
        server.request("GET", "/readyz")
        if (answer := server.getresponse()).status != 200:
            sys.exit(answer.read().decode())
except OSError as error:
    sys.exit(f"Facespace is not running yet, or hangs: {error}")
