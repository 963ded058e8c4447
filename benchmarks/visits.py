"""How well visits are decided, and at what cost.

    python -m benchmarks.visits [takes] [degraded] [strangers] [speed] [stream] [memory]

takes      NUAA's members on a take other than the enrolled one, and its people as strangers.
degraded   Pooled frames against single ones, on those takes made small, dark or noisy.
strangers  The share of strangers' visits that get a name, over random galleries.
speed      640×480 clips, against OpenCV on every frame. Each has one core.
stream     CPU time for a frame on the WebSocket while a member is in view, against `identify`.
memory     The server's peak after a short clip, and after one that is ten times as long.
"""

import io
import os
import time
from functools import partial
from itertools import cycle, islice

import av
import numpy as np
import psutil

from benchmarks.harness import fresh_server, peak_megabytes, print_table, run_parts
from tests.matching.faces import draw_split, index_of
from tests.matching.sets import CHILDREN, faces_of
from tests.support.api import Gallery, ok
from tests.support.assets import networks_dir
from tests.support.films import (
    nuaa_gallery,
    nuaa_takes,
    other_takes,
    pool_of,
    post_clip,
    post_frames,
    spoilt,
    who,
)
from tests.support.needs import data_set
from tests.support.photos import encoded
from tests.support.streams import answer_to, opened_stream

VISIT_FRAMES = 25
# Clips of one signer, by the model's reading of them. The first of each is enrolled.
SIGNERS = [["again", "no"], ["school", "book"], ["milk", "sorry", "thanks"], ["hungry", "want"]]


def takes():
    with fresh_server() as server:
        members = [
            who(post_frames(gallery, take[start : start + VISIT_FRAMES])).count(person) == 1
            for person, take, gallery in other_takes(server.client)
            for start in range(len(take) - VISIT_FRAMES + 1)
        ]
        strangers = []
        for person, own in nuaa_takes().items():
            gallery = nuaa_gallery(server.client, without=person)
            strangers += [any(who(post_frames(gallery, take[:VISIT_FRAMES]))) for take in own]
    rows = [
        ["Members named exactly once", sum(members), len(members)],
        ["Strangers named", sum(strangers), len(strangers)],
    ]
    print_table([f"Visits of {VISIT_FRAMES} frames", "Count", "Of"], rows)


SPOILING = {
    "A fifth of the size, JPEG 30": {"zoom": 0.2, "noise": 4, "quality": 30},
    "A quarter of the size, noise of 14": {"zoom": 0.25, "noise": 14},
    "Half size, dark, noise of 8": {"zoom": 0.5, "gain": 0.3, "noise": 8},
    "Half size, blur, noise of 20": {"zoom": 0.5, "blur": 1.5, "noise": 20},
}


def degraded(frames_each=10):
    def outcomes(person, frames, gallery):
        visits = ok(post_frames(gallery, frames))["visits"]
        main = max(visits, key=lambda visit: visit["box"]["width"], default={"best_frame": 0})
        single = [
            person in [face["subject"] for face in gallery.identify(frame)["faces"]]
            for frame in frames
        ]
        pooled = [visit["subject"] for visit in visits].count(person) == 1
        return np.mean(single), single[main["best_frame"]], pooled

    def row(title, spoiling):
        random = np.random.default_rng(0)
        results = [
            outcomes(person, [spoilt(each, random, **spoiling) for each in part], gallery)
            for person, take, gallery in probes
            for part in zip(*[iter(take)] * frames_each, strict=False)
        ]
        return [title, len(results), *(f"{100 * each:.0f}" for each in np.mean(results, axis=0))]

    with fresh_server() as server:
        probes = list(other_takes(server.client))
        print_table(
            ["Frames", "Takes", "One frame, %", "The best frame, %", "Pooled, %"],
            (row(*each) for each in SPOILING.items()),
        )


def strangers(rate=0.01, galleries=150):
    """A visit is all of a stranger's photos, which differ far more than frames and so pool more."""

    def row(name, size):
        faces, random = faces_of(name), np.random.default_rng(0)
        faces = faces.only(faces.usable)
        rows_of = [np.flatnonzero(faces.person == each) for each in np.unique(faces.person)]
        visits = {
            faces.person[rows[0]]: (rows, pool_of(faces, rows))
            for rows in rows_of
            if len(rows) >= 3
        }
        named = []
        for _ in range(galleries):
            enrolled = draw_split(faces, size, 3, random).enrolled
            index = index_of(faces, enrolled)
            outside = np.setdiff1d(list(visits), faces.person[enrolled])
            for person in random.permutation(outside)[:20]:
                rows, pool = visits[person]
                single = is_named(index, faces.vectors[rows])
                plain, widened = (is_named(index, [pool.vector], w) for w in (1, pool.widening))
                named.append([np.mean(single), any(single), *plain, *widened])
        return [f"{name}: {size} × 3", *(f"{100 * each:.2f}" for each in np.mean(named, axis=0))]

    def is_named(index, probes, widening=1):
        options = {"top_k": 1, "false_match_rate": rate, "one_photo": False, "widening": widening}
        return [match.subject is not None for match in index.search(probes, **options).matches]

    sets = {"NUAA": 1, "ORL": 2, "Bollywood": 4, "RMFRD": 4, CHILDREN: 4}
    print_table(
        [
            f"Strangers named at a rate of {rate:.0%}",
            "One frame",
            "Any frame",
            "Plain mean",
            "Visit",
        ],
        (row(*each) for each in sets.items()),
    )


def signer_file(word):
    return data_set("video") / f"signer_{word}.mkv"


def signer_frames(word):
    with av.open(signer_file(word)) as clip:
        return [frame.to_image() for frame in clip.decode(video=0)]


def signers_gallery(server):
    gallery, portraits = Gallery.create(server.client, "signers"), {}
    for first, *_ in SIGNERS:
        portraits[first] = [encoded(each) for each in signer_frames(first)[::15][:3]]
        gallery.add(first, *portraits[first])
    return gallery, portraits


def speed(repeats=3):
    import cv2

    from benchmarks.peer import OpenCvPipeline

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # the server inherits it
    peer = OpenCvPipeline(networks_dir())

    def peer_names(file):
        """Whom most frames show, by the mean of a subject's photos at OpenCV's threshold."""
        capture, names = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), []
        while (image := capture.read()[1]) is not None:
            for face in peer.detect(image):
                scores = templates @ peer.embed(image, face)
                names.append(list(portraits)[scores.argmax()] if scores.max() > 0.363 else None)
        return [max(names, key=names.count)]

    def row(word):
        file, began = signer_file(word), time.process_time()
        theirs = peer_names(str(file))
        their_seconds = time.process_time() - began
        began = sum(process.cpu_times()[:2]) + time.process_time()
        for _ in range(repeats):
            answer = post_clip(gallery, file.read_bytes())
        seconds = (sum(process.cpu_times()[:2]) + time.process_time() - began) / repeats
        totals.append((seconds, their_seconds))
        same = [name for name in who(answer) if name] == theirs
        figures = f"{seconds:.2f}", f"{their_seconds:.2f}", f"{their_seconds / seconds:.1f}"
        return [file.name, ok(answer)["frames"], *figures, "yes" if same else "NO"]

    with fresh_server() as server:
        gallery, portraits = signers_gallery(server)
        means = [np.mean([peer.read(each)[0] for each in own], 0) for own in portraits.values()]
        templates = means / np.linalg.norm(means, axis=1, keepdims=True)
        process, totals = psutil.Process(server.process.pid), []
        ok(post_clip(gallery, signer_file("eat").read_bytes()))
        print_table(
            ["Clip", "Frames", "Facespace, CPU s", "OpenCV, CPU s", "Ratio", "Same people"],
            (row(word) for _, *others in SIGNERS for word in others),
        )
    ours, theirs = np.sum(totals, axis=0)
    print(f"All clips: {theirs / ours:.1f} times as fast.\n")
    os.sched_setaffinity(0, cores)


def stream():
    def milliseconds(send, frames):
        began = sum(process.cpu_times()[:2])
        for frame in frames:
            send(frame)
            time.sleep(0.2)
        return 1000 * (sum(process.cpu_times()[:2]) - began) / len(frames)

    def row(title, images):
        frames = [encoded(each, "JPEG", quality=90) for each in [*images, *images[-2:0:-1]]]
        frames = list(islice(cycle(frames), 60))
        identify = milliseconds(gallery.identify, frames[:30])
        with opened_stream(server.url, gallery.name) as socket:
            assert any(answer_to(socket, each)["visits"] for each in frames[:10])
            streamed = milliseconds(partial(answer_to, socket), frames[10:])
        return [title, f"{streamed:.1f} ms", f"{streamed / identify:.2f}"]

    with fresh_server() as server:
        gallery, process = signers_gallery(server)[0], psutil.Process(server.process.pid)
        signing = {word: signer_frames(word) for word in ("book", "sorry", "no")}
        rows = [row("Moves slowly: `book` at a sixth of its pace", signing["book"])]
        rows += [row(f"Signs `{word}`", frames[::6]) for word, frames in signing.items()]
    print_table(["The member", "CPU time a frame", "Share of `identify`'s"], rows)


def memory():
    def looped(times):
        file = io.BytesIO()
        with av.open(file, "w", "matroska") as output:
            stream, sent = None, 0
            for _ in range(times):
                with av.open(signer_file("book")) as clip:
                    stream = stream or output.add_stream_from_template(clip.streams.video[0])
                    for packet in filter(lambda each: each.size, clip.demux(video=0)):
                        packet.pts = packet.dts = round(sent / 30 / packet.time_base)
                        packet.stream, sent = stream, sent + 1
                        output.mux(packet)
        return file.getvalue()

    def row(content):
        frames = ok(post_clip(gallery, content))["frames"]
        return [frames, f"{len(content) / 1e6:.1f}", f"{peak_megabytes(server):.0f}"]

    with fresh_server() as server:
        gallery = Gallery.create(server.client)
        print_table(["Frames", "File, MB", "Peak, MB"], (row(looped(n)) for n in (3, 30)))


if __name__ == "__main__":
    run_parts(takes, degraded, strangers, speed, stream, memory)
