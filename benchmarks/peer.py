"""The peer: OpenCV 4 running the same two network files, in process, on one thread."""

import cv2
import numpy as np

# Named here, so that a peer that is timed from its start doesn't pay for importing Facespace.
FILES = "face_detection_yunet_2023mar.onnx", "face_recognition_sface_2021dec_int8bq.onnx"
DETECTION_SIDE = 640
MIN_CONFIDENCE, SUPPRESSED = 0.7, 0.3


class OpenCvPipeline:
    """Bytes in, embeddings out, as OpenCV's own sample does it. One instance for each thread."""

    def __init__(self, networks_dir):
        cv2.setNumThreads(1)
        detector, embedder = (networks_dir / name for name in FILES)
        self._size = (DETECTION_SIDE, DETECTION_SIDE)
        self._detector = cv2.FaceDetectorYN.create(
            str(detector), "", self._size, MIN_CONFIDENCE, SUPPRESSED
        )
        self._embedder = cv2.FaceRecognizerSF.create(str(embedder), "")

    def detect(self, image):
        """One row for each face, largest first: box, landmarks and score, at full size."""
        zoom = min(1, DETECTION_SIDE / max(image.shape[:2]))
        small = image if zoom == 1 else cv2.resize(image, None, fx=zoom, fy=zoom)
        faces = self.detect_at_its_size(small)
        faces[:, :14] /= zoom
        return faces[np.argsort(-faces[:, 2] * faces[:, 3])]

    def detect_at_its_size(self, image):
        # A new size makes OpenCV plan the network again, so it is set only when it changes.
        if image.shape[1::-1] != self._size:
            self._size = image.shape[1::-1]
            self._detector.setInputSize(self._size)
        _, faces = self._detector.detect(image)
        return np.empty((0, 15), np.float32) if faces is None else faces

    def embed(self, image, face):
        features = self.features(self._embedder.alignCrop(image, face))
        return features / np.linalg.norm(features)

    def features(self, crop):
        return self._embedder.feature(crop)[0]

    def decode(self, data):
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)

    def read(self, data):
        """The unit-length embedding of each face in an image file, largest first."""
        image = self.decode(data)
        return [self.embed(image, face) for face in self.detect(image)]
