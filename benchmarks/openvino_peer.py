"""The second peer: a bare pipeline on OpenVINO, with the same two network files and every core.

It decodes and aligns with OpenCV, and lets OpenVINO choose its precision, which is bfloat16 where
the processor has that.
"""

import math

import cv2
import numpy as np
import onnx
import openvino

from benchmarks.peer import MIN_CONFIDENCE, SUPPRESSED, OpenCvPipeline
from facespace.vision import NetworkSource

STRIDES = (8, 16, 32)


class OpenVinoPipeline(OpenCvPipeline):
    def __init__(self, networks_dir, threads):
        super().__init__(networks_dir)
        self._core = openvino.Core()
        # Pinned, two workers would both take the first core.
        self._options = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": threads > 1}
        self._detector_file, embedder_file = NetworkSource(networks_dir).paths()
        self._sface = self._compiled(embedder_file, 112, 112)
        self._yunets = {}

    def _compiled(self, file, height, width):
        """For one size of picture, given as OpenCV holds it."""
        network = onnx.load(file)
        del network.graph.input[1:]  # SFace lists its weights as inputs, which bars optimising them
        model = self._core.read_model(network.SerializeToString())
        model.reshape([1, 3, height, width])
        steps = openvino.preprocess.PrePostProcessor(model)
        steps.input().tensor().set_element_type(openvino.Type.u8)
        steps.input().tensor().set_layout(openvino.Layout("NHWC"))
        steps.input().model().set_layout(openvino.Layout("NCHW"))
        return self._core.compile_model(steps.build(), "CPU", self._options).create_infer_request()

    def detect_at_its_size(self, image):
        height, width = (32 * math.ceil(side / 32) for side in image.shape[:2])
        if (height, width) not in self._yunets:
            self._yunets[height, width] = self._compiled(self._detector_file, height, width)
        below, beside = height - image.shape[0], width - image.shape[1]
        padded = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT)
        outputs = self._yunets[height, width].infer([padded[None]], share_inputs=True)
        faces = np.vstack([_candidates(outputs, stride, width // stride) for stride in STRIDES])
        return faces[list(cv2.dnn.NMSBoxes(faces[:, :4], faces[:, 14], MIN_CONFIDENCE, SUPPRESSED))]

    def features(self, crop):
        return self._sface.infer([cv2.cvtColor(crop, cv2.COLOR_BGR2RGB)[None]])[0][0]


def _candidates(outputs, stride, columns):
    """Rows as OpenCV's detector gives them."""
    kind, presence, boxes, landmarks = (
        outputs[f"{head}_{stride}"][0] for head in ("cls", "obj", "bbox", "kps")
    )
    scores = np.sqrt(kind * presence)
    cells = np.flatnonzero(scores >= MIN_CONFIDENCE)
    places = np.column_stack([cells % columns, cells // columns])
    sizes = np.exp(boxes[cells, 2:])
    points = [places + boxes[cells, :2] - sizes / 2, sizes, landmarks[cells] + np.tile(places, 5)]
    return np.hstack([stride * np.hstack(points), scores[cells]], dtype=np.float32)
