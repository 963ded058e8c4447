"""Running a graph under onnxruntime."""

import functools
import os
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facespace.vision.cores import CORES
from facespace.vision.reading import Floats


class Session:
    """A graph with one input, `image`. Any number of threads may run it at once.

    Each runs it on its own core, with a helper thread when a second core is spare.
    """

    def __init__(self, model: bytes) -> None:
        self._alone = _session(model, threads=1)
        self._helped = _session(model, threads=2)

    def run(self, image: NDArray[np.uint8]) -> list[Floats]:
        helped = CORES.spare
        cpu, wall = time.process_time(), time.perf_counter()
        outputs: list[Floats] = (self._helped if helped else self._alone).run(
            None, {"image": image}
        )
        if helped:
            CORES.record(time.process_time() - cpu, time.perf_counter() - wall)
        return outputs


@functools.cache
def _onnxruntime() -> Any:
    # Read once, at import; without it onnxruntime reports usage over the network.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    # One arena for all sessions, that grows by what is asked of it instead of doubling.
    cpu = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    ort.create_and_register_allocator(cpu, ort.OrtArenaCfg({"arena_extend_strategy": 1}))
    return ort


def _session(model: bytes, threads: int) -> Any:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # It would set aside one block for each size of image.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.use_env_allocators", "1")
    # Weights stay out of the arena, so that the originals are freed once they are repacked.
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    # The helper spins between operators, but not between runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
