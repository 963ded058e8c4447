"""From an image file or a decoded frame to features: locate, assess, embed."""

from facespace.vision.budget import MemoryBudget, patiently
from facespace.vision.cores import core_count
from facespace.vision.faces.locate import Located
from facespace.vision.faces.search import MAX_FACES, SMALLEST_FACE
from facespace.vision.images.formats import media_type, refuse_raw
from facespace.vision.images.frame import Frame
from facespace.vision.images.portraits import with_portraits
from facespace.vision.images.thumbnails import (
    KEPT_THUMBNAIL_SIDE,
    preview,
    shrunk,
    thumbnail,
    with_thumbnails,
)
from facespace.vision.memory import keep_heap_small
from facespace.vision.networks.byte_scan import byte_scan
from facespace.vision.networks.minifasnet import LIVE
from facespace.vision.networks.onnx_embedder import OnnxEmbedder, Scaling
from facespace.vision.networks.protocols import Detector, Embedder, Liveness
from facespace.vision.networks.registry import Networks, NetworkSource, default_scaling
from facespace.vision.networks.sface.embedder import (
    SFACE_FILE,
    SFACE_POPULATION,
    SFACE_SCALING,
    SFace,
)
from facespace.vision.parallel import map_in_threads
from facespace.vision.pipeline import (
    COMPARABLE_VERSIONS,
    PIPELINE_VERSIONS,
    Assessed,
    EmbeddingExtractor,
    Extractor,
    FaceStep,
    PixelExtractor,
    with_liveness,
)
from facespace.vision.reading import (
    Box,
    Chooser,
    Face,
    Preparation,
    Quality,
    Reading,
    quarter_turns,
)

__all__ = [
    "COMPARABLE_VERSIONS",
    "KEPT_THUMBNAIL_SIDE",
    "LIVE",
    "MAX_FACES",
    "PIPELINE_VERSIONS",
    "SFACE_FILE",
    "SFACE_POPULATION",
    "SFACE_SCALING",
    "SMALLEST_FACE",
    "Assessed",
    "Box",
    "Chooser",
    "Detector",
    "Embedder",
    "EmbeddingExtractor",
    "Extractor",
    "Face",
    "FaceStep",
    "Frame",
    "Liveness",
    "Located",
    "MemoryBudget",
    "NetworkSource",
    "Networks",
    "OnnxEmbedder",
    "PixelExtractor",
    "Preparation",
    "Quality",
    "Reading",
    "SFace",
    "Scaling",
    "byte_scan",
    "core_count",
    "default_scaling",
    "keep_heap_small",
    "map_in_threads",
    "media_type",
    "patiently",
    "preview",
    "quarter_turns",
    "refuse_raw",
    "shrunk",
    "thumbnail",
    "with_liveness",
    "with_portraits",
    "with_thumbnails",
]
