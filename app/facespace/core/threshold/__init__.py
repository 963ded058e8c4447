"""How high strangers score in a gallery, and so how high a probe must score to be named."""

from facespace.core.threshold.comparator import Comparator
from facespace.core.threshold.embeddings import EmbeddingComparator
from facespace.core.threshold.fitting import fit_population
from facespace.core.threshold.pixels import PixelComparator
from facespace.core.threshold.population import Population

__all__ = ["Comparator", "EmbeddingComparator", "PixelComparator", "Population", "fit_population"]
