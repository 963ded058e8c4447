"""Put every network in a folder, checked by hash: `python fetch_networks.py FOLDER`."""

import shutil
import sys
from pathlib import Path

from facespace.errors import NetworksUnavailable
from facespace.vision import NetworkSource

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
try:
    hub = NetworkSource(None)
    for path in [*hub.paths(), hub.liveness_path()]:
        shutil.copyfile(path, folder / path.name)
    # Loading leaves the rewritten graphs in the folder, which is read-only in a container.
    NetworkSource(folder).load()
except NetworksUnavailable as error:
    sys.exit(str(error))
