"""A real RTSP server on loopback, MediaMTX, and a camera that publishes to it in real time."""

import io
import json
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from urllib.parse import quote

import av

from tests.support.assets import ROOT
from tests.support.needs import need
from tests.support.server import eventually

USER, PASSWORD = "viewer", "s3cret@#word"


def _program():
    found = shutil.which("mediamtx") or shutil.which("mediamtx", path=ROOT / ".cache/mediamtx/bin")
    need(found, "needs mediamtx; see .ci/run")
    return found


def certificate(folder, name, signer=None, san=True):
    """A PEM file for an IP address or any other name, with its key beside it.

    Without `san`, an address is only its common name, as many cameras have it."""
    need(shutil.which("openssl"), "needs openssl")
    file = folder / f"{len(list(folder.glob('*.pem')))}.pem"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-nodes", "-subj", f"/CN={name}", "-out", file, "-keyout", file.with_suffix(".key")]
    if san and name[0].isdigit():
        command += ["-addext", f"subjectAltName=IP:{name}"]
    if signer:
        command += ["-CA", signer, "-CAkey", signer.with_suffix(".key")]
    subprocess.run(command, check=True, capture_output=True)
    return file


class RtspCamera:
    """Loops one H.264 clip in MPEG-TS until it is shown another of the same size and rate."""

    def __init__(self, folder, clip, certificate=None, began=None, **settings):
        """It has `hls_url` too if `hls` is set. With a certificate, that is https, and there is
        `rtsps_url`. Streams that `began` at one time are in step. The settings are MediaMTX's."""
        self._program, self._folder, self.password = _program(), folder, PASSWORD
        with ExitStack() as stack:
            probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
            self.port, rtsps, hls = (probe.getsockname()[1] for probe in probes)
        place = f"{USER}:{quote(PASSWORD, safe='')}@127.0.0.1"
        self.url, self.rtsps_url = (
            f"rtsp://{place}:{self.port}/door",
            f"rtsps://{place}:{rtsps}/door",
        )
        self.hls_url = f"{'https' if certificate else 'http'}://{place}:{hls}/door/index.m3u8"
        self._settings = {"hlsAddress": f"127.0.0.1:{hls}", **settings}
        if certificate:
            self._settings |= {
                "rtspEncryption": "optional",
                "rtspsAddress": f"127.0.0.1:{rtsps}",
                "hlsEncryption": True,
                **dict.fromkeys(["rtspServerCert", "hlsServerCert"], str(certificate)),
                **dict.fromkeys(
                    ["rtspServerKey", "hlsServerKey"], str(certificate.with_suffix(".key"))
                ),
            }
        self._process, self._began = None, began
        self.show(clip)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def show(self, clip):
        """From the end of the current loop."""
        self._clip = clip

    def start(self):
        reader = {"user": USER, "pass": self.password, "permissions": [{"action": "read"}]}
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "authInternalUsers": [reader, {"user": "any", "permissions": [{"action": "publish"}]}],
            "paths": {"door": {}},
            **self._settings,
        }
        file, log = self._folder / "mediamtx.yml", self._folder / "mediamtx.log"
        file.write_text(json.dumps(settings))
        with log.open("w") as output:
            self._process = subprocess.Popen([self._program, file], stdout=output, cwd=self._folder)

        def has_logged(words):
            assert self._process.poll() is None, log.read_text()
            return words in log.read_text()

        eventually(lambda: has_logged("[RTSP]"))
        self._stopping = threading.Event()
        self._publisher = threading.Thread(target=self._publish, daemon=True)
        self._publisher.start()
        eventually(lambda: has_logged("is publishing"))
        return self

    @contextmanager
    def frozen(self):
        """Its connections stay open, and nothing comes through them. Afterwards it starts anew,
        since it may have dropped the publisher for that silence."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.stop()
        self.start()

    def stop(self):
        if self._process:
            self._stopping.set()
            self._process.kill()
            self._process.wait()
            self._publisher.join()
            self._process = None

    def _publish(self):
        address, options = f"rtsp://127.0.0.1:{self.port}/door", {"rtsp_transport": "tcp"}
        # It ends with an error if the server is killed first.
        with suppress(av.FFmpegError), av.open(address, "w", "rtsp", options=options) as output:
            stream, sent, began = None, 0, self._began or time.monotonic()
            while True:
                with av.open(io.BytesIO(self._clip)) as clip:
                    source = clip.streams.video[0]
                    stream = stream or output.add_stream_from_template(source)
                    step = 1 / Fraction(source.guessed_rate)
                    for packet in filter(lambda each: each.size, clip.demux(source)):
                        if self._stopping.wait(max(0, began + sent * step - time.monotonic())):
                            return
                        packet.pts = packet.dts = round(sent * step / packet.time_base)
                        packet.stream = stream
                        output.mux(packet)
                        sent += 1
