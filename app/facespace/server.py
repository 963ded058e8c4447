"""One server process: the API, the console, CompreFace's routes and the job threads."""

import gc
import logging
import signal
import socket
import sys
from types import FrameType

import uvicorn
from threadpoolctl import threadpool_limits

from facespace import compreface, console
from facespace.api.app import create_app
from facespace.api.bodies import MAX_REQUEST_BYTES
from facespace.api.connections import KEEP_ALIVE_SECONDS, connection_limit, guarded_protocol
from facespace.api.cors import CrossOriginMiddleware
from facespace.api.sockets import Socket
from facespace.api.workload import Workload
from facespace.service import keys
from facespace.service.background.housekeeping import Housekeeping
from facespace.service.background.kinds import KINDS
from facespace.service.jobs.runner import Runner
from facespace.service.runtime.service import Service

log = logging.getLogger(__name__)

_GRACE_SECONDS = 20
# A request gives up the interpreter's lock at each call into numpy or a network. Beside a thread
# that runs plain Python, it waits this long each time to get it back. The default is 5 ms.
_SWITCH_SECONDS = 0.0002


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, workload: Workload) -> None:
        super().__init__(config)
        self._workload = workload

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._workload.stopping = True  # requests that wait for a job answer 202 now
        super().handle_exit(sig, frame)


def serve(service: Service, listener: socket.socket) -> None:
    """Runs until SIGTERM or SIGINT, then finishes its requests and hands back its jobs."""
    connections = connection_limit()
    workload = Workload(service.workers, connections, service.memory.body_bytes)
    service.memory.bodies_held = lambda: workload.bodies.used
    app = create_app(service, workload)
    compreface.mount(app)
    console.mount(app)
    if origins := service.settings.cors_origins:
        # Outermost, so that a page can also read the answer to a request that failed.
        app.add_middleware(CrossOriginMiddleware, origins=origins)
    config = uvicorn.Config(
        app,
        http=guarded_protocol(connections),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws=Socket,
        ws_max_size=MAX_REQUEST_BYTES,  # a stream refuses a smaller frame itself, and says why
        ws_per_message_deflate=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = _Server(config, workload)
    # uvicorn raises the signal again when it is done, which must not cut our own stop short.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)

    if key_file := keys.create_first(service):
        log.info("There was no key, so an admin key was written to %s", key_file)
    if not service.extractors.wait():
        log.warning("%s", service.extractors.why_unavailable)
    # The workers fill the cores already; BLAS threads would only fight them.
    threadpool_limits(1, "blas")
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # objects made at start-up never die, so the collector can skip them
    service.memory.settle()
    runner = Runner(service, KINDS, Housekeeping(service).run)
    runner.start()
    megabytes = service.memory.total_bytes // 2**20
    log.info("Threads for image work: %d. Memory budget: %d MB.", service.workers, megabytes)
    host, port = listener.getsockname()[:2]
    log.info("Facespace is ready at http://%s:%d", f"[{host}]" if ":" in host else host, port)
    try:
        server.run([listener])
    finally:
        runner.stop()
        workload.close()
    log.info("Facespace has stopped.")
