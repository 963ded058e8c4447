"""`facespace serve`."""

import socket
from typing import Annotated

from typer import Option

from facespace.cli.loading import without_collecting
from facespace.errors import InvalidRequest


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    workers: Annotated[
        int | None, Option(min=1, max=256, help="Threads for image work; one for each core.")
    ] = None,
) -> None:
    with _listen(host, port) as listener:
        with without_collecting():
            from facespace.service.monitoring import logs
            from facespace.service.runtime.service import Service
            from facespace.service.runtime.settings import Settings
            from facespace.vision import keep_heap_small

        keep_heap_small()
        logs.configure()
        with Service(Settings(), workers=workers, serving=True) as service:
            service.extractors.start_loading()  # goes on while the rest is imported
            with without_collecting():
                from facespace import server

            server.serve(service, listener)


def _listen(host: str, port: int) -> socket.socket:
    """Done before the slow imports, so that a taken port fails at once and early clients wait."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InvalidRequest(f"Can't listen: {error.strerror}. Try --host or --port.") from None
