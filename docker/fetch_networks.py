"""Put the networks in a folder, checked by hash: `python fetch_networks.py GIVEN FOLDER`.

If GIVEN holds any network, they all come from there, and the hub is never asked.
"""

import shutil
import sys
from pathlib import Path

from facespace.errors import NetworksUnavailable
from facespace.vision import NetworkSource

given, folder = map(Path, sys.argv[1:])
source = NetworkSource(given if any(given.glob("*.onnx")) else None)
try:
    paths = source.paths()
except NetworksUnavailable as error:
    sys.exit(f"{error.__cause__}. To build without the hub, put both face networks in {given}/.")
try:
    paths.append(source.liveness_path())
except NetworksUnavailable as error:
    print(
        f"This image has no liveness network, which only `require_live` needs: {error.__cause__}. "
        f"To add it, put all three networks in {given}/ and build again."
    )

folder.mkdir(parents=True, exist_ok=True)
for path in paths:
    shutil.copyfile(path, folder / path.name)
# Loading leaves the rewritten graphs in the folder, which is read-only in a container.
NetworkSource(folder).load()
