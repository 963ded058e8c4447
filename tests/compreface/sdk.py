"""The real `compreface-sdk`. It needs urllib3 1, so it has a folder and a process of its own."""

import json
import subprocess
import sys
import textwrap

from tests.support.assets import python_packages

_REQUIREMENTS = [
    "compreface-sdk==0.6.0",
    "requests==2.34.2",
    "requests-toolbelt==0.9.1",
    "urllib3==1.26.20",
]
_PREAMBLE = """
import json, sys
sys.path.insert(0, sys.argv[1])
from compreface import CompreFace
host, _, port = sys.argv[2].rpartition(":")
key = sys.argv[3]
recognition = CompreFace(host, port).init_face_recognition(key)
collection, subjects = recognition.get_face_collection(), recognition.get_subjects()
seen = {}
"""


def run(client, folder, script):
    """Run a script in `folder`, and return what it put in `seen`."""
    packages = python_packages("compreface-sdk", _REQUIREMENTS)
    program = f"{_PREAMBLE}{textwrap.dedent(script)}\nprint(json.dumps(seen))"
    done = subprocess.run(
        [sys.executable, "-S", "-c", program, packages, client.server.url, client.key],
        cwd=folder,
        env=client.server.environment | {"no_proxy": "*"},
        capture_output=True,
        text=True,
        check=False,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
