"""How high strangers score in a gallery, and so how high a probe must score to be named."""

from facespace.core.threshold.comparator import Judge
from facespace.core.threshold.embeddings import EmbeddingJudge
from facespace.core.threshold.pixels import PixelJudge

JUDGES: dict[str, Judge] = {"embedding": EmbeddingJudge(), "pixels": PixelJudge()}
