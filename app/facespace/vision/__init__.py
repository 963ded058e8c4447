"""From the bytes of an image file to features: decode, detect, align, embed."""

from facespace.vision.errors import (
    DamagedImage,
    ImageTooLarge,
    NetworksUnavailable,
    PhotoError,
    TooManyFaces,
    UnsupportedImage,
)
from facespace.vision.images.formats import media_type
from facespace.vision.images.thumbnails import thumbnail
from facespace.vision.networks.download import Networks, NetworkSource
from facespace.vision.pipeline import (
    MAX_FACES,
    PIPELINE_VERSIONS,
    EmbeddingExtractor,
    PixelExtractor,
)
from facespace.vision.reading import Box, Extractor, Face, Preparation, Quality, Reading

__all__ = [
    "MAX_FACES",
    "PIPELINE_VERSIONS",
    "Box",
    "DamagedImage",
    "EmbeddingExtractor",
    "Extractor",
    "Face",
    "ImageTooLarge",
    "NetworkSource",
    "Networks",
    "NetworksUnavailable",
    "PhotoError",
    "PixelExtractor",
    "Preparation",
    "Quality",
    "Reading",
    "TooManyFaces",
    "UnsupportedImage",
    "media_type",
    "thumbnail",
]
