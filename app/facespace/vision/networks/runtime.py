"""Running a graph under onnxruntime."""

import functools
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from facespace.vision.cores import Cores
from facespace.vision.memory import release_freed_memory
from facespace.vision.reading import Floats


class Session:
    """A graph with one input, loaded when first needed. Any number of threads may run it at once.

    Each runs it on its own core, with a helper thread when a second core is spare.
    """

    def __init__(self, graph: Callable[[], bytes], cores: Cores) -> None:
        self._graph = graph
        self._cores = cores
        self._loading = threading.Lock()
        self._by_threads: dict[int, Any] = {}
        self.inputs: list[Any] = []
        """Once loaded: the name, type and shape of each input that the graph lists."""

    def load(self) -> None:
        with self._loading:
            if not self._by_threads:
                self._load()
                release_freed_memory()

    def run(self, image: NDArray[Any]) -> list[Floats]:
        self.load()
        threads = 2 if self._cores.spare else 1
        cpu, wall = time.process_time(), time.perf_counter()
        outputs: list[Floats] = self._by_threads[threads].run(None, {self.inputs[0].name: image})
        if threads == 2:
            self._cores.record(time.process_time() - cpu, time.perf_counter() - wall)
        return outputs

    def _load(self) -> None:
        # onnxruntime fixes the number of threads for each session, so there are two.
        graph = self._graph()
        self._by_threads = {threads: inference_session(graph, threads) for threads in (1, 2)}
        session = self._by_threads[1]
        self.inputs = [*session.get_inputs(), *session.get_overridable_initializers()]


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


def inference_session(model: bytes, threads: int) -> Any:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # A memory pattern would reserve one block for each size of image that was ever seen.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.use_env_allocators", "1")
    # Weights stay out of the arena, so that the originals are freed once they are repacked.
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    # The helper spins between operators, but not between runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A graph may name files that hold its weights. Without this, they would be read from the
    # working directory, and its hash would no longer say which network it is.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    session = onnxruntime.InferenceSession(
        model, options, ["CPUExecutionProvider"], enable_fallback=False
    )
    # It keeps the file, a whole copy of the weights, only to fall back on another provider.
    session._model_bytes = None
    return session
