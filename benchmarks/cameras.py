"""What `facespace watch` takes for 1080p cameras over RTSP.

    python -m benchmarks.cameras [memory] [quiet]

memory  The watcher's peak with one camera and with four, each with someone in view.
quiet   Its CPU time on an empty scene, with and without `small_source`, against a program that
        only decodes the large stream.
"""

import io
import sys
import time
from contextlib import ExitStack, contextmanager

import av
import numpy as np
import psutil
from PIL import Image

from benchmarks.harness import fresh_server, peak_megabytes, print_table, run_parts, scratch_folder
from benchmarks.visits import signer_frames, signers_gallery
from tests.support.rtsp import RtspCamera
from tests.support.server import eventually
from tests.support.watchers import Watching, config

ONLY_DECODING = """
import av, sys
with av.open(sys.argv[1], options={"rtsp_transport": "tcp"}) as camera:
    for frame in camera.decode(video=0):
        pass
"""


def as_filmed(frames, size=(1920, 1080), bit_rate=4_000_000):
    """As a camera sends it: H.264 at 25 frames a second, with a sensor's noise."""
    file, random, (width, height) = io.BytesIO(), np.random.default_rng(0), size
    grain = random.normal(0, 2, (height + 120, width, 1)).round().astype(np.int16)
    with av.open(file, "w", "mpegts") as output:
        options = {"preset": "superfast", "bf": "0", "g": "50"}
        stream = output.add_stream("libx264", 25, options, width=width, height=height)
        stream.codec_context.bit_rate = bit_rate
        for frame in frames:
            clean = np.asarray(frame.resize(size, Image.BILINEAR, (0, 0, 640, 360)))
            noisy = (clean + grain[random.integers(120) :][:height]).clip(0, 255).astype(np.uint8)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(noisy)))
        output.mux(stream.encode())
    return file.getvalue()


@contextmanager
def streaming(film):
    with scratch_folder() as folder, RtspCamera(folder, film) as camera:
        yield camera.url


@contextmanager
def watching(server, gallery, cameras):
    with (
        scratch_folder() as folder,
        Watching(server, folder, *config(folder, gallery, cameras)) as watcher,
    ):
        eventually(lambda: watcher.asides.count("Watching") >= len(cameras))
        yield watcher


def memory(seconds=20):
    def peak(count):
        cameras = [{"name": f"camera {number}", "source": url} for number in range(count)]
        with watching(server, gallery, cameras) as watcher:
            time.sleep(seconds)
            assert [visit["subject"] for visit in watcher.visits] == ["again"] * count
            return peak_megabytes(watcher)

    with fresh_server() as server, streaming(as_filmed(signer_frames("no")[:50])) as url:
        gallery, _ = signers_gallery(server)
        one, four = peak(1), peak(4)
    row = [f"{each:.0f}" for each in (one, four, (four - one) / 3)]
    print_table(["One camera, MB", "Four", "Each further one"], [row])


def quiet(seconds=30):
    nobody = [signer_frames("no")[0].crop((0, 0, 160, 120)).resize((640, 480))] * 50
    with ExitStack() as stack:
        server = stack.enter_context(fresh_server())
        gallery, _ = signers_gallery(server)
        large = stack.enter_context(streaming(as_filmed(nobody)))
        small = stack.enter_context(streaming(as_filmed(nobody, (640, 360), 400_000)))
        peer = stack.enter_context(psutil.Popen([sys.executable, "-c", ONLY_DECODING, large]))
        stack.callback(peer.kill)
        processes = {"Only decoding": peer}
        for title, more in ("Watching", {}), ("With `small_source`", {"small_source": small}):
            cameras = [{"name": "door", "source": large, **more}]
            watcher = stack.enter_context(watching(server, gallery, cameras))
            processes[title] = psutil.Process(watcher.process.pid)
        time.sleep(12)  # the large stream is decoded for the first seconds
        began = np.array([sum(each.cpu_times()[:2]) for each in processes.values()])
        time.sleep(seconds)
        spent = np.array([sum(each.cpu_times()[:2]) for each in processes.values()]) - began
    print_table(
        ["Program", "Share of a core, %", "Against only decoding"],
        [
            [title, f"{100 * each / seconds:.1f}", f"{each / spent[0]:.2f}"]
            for title, each in zip(processes, spent, strict=True)
        ],
    )


if __name__ == "__main__":
    run_parts(memory, quiet)
