"""A reverse proxy on loopback that serves one server under a path prefix, and nothing else."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@contextmanager
def behind_prefix(upstream, prefix):
    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.send_error(404)
            answer = httpx.request(
                self.command,
                upstream + self.path.removeprefix(prefix),
                headers=[*self.headers.items(), ("X-Forwarded-For", self.client_address[0])],
                content=self.rfile.read(int(self.headers.get("content-length", 0))),
                timeout=60,
                trust_env=False,
            )
            self.send_response_only(answer.status_code)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(answer.content)

        do_GET = do_POST = forward  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{prefix}"
        finally:
            proxy.shutdown()
