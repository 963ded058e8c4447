"""What decides on names in each kind of gallery."""

from facespace import vision
from facespace.core.threshold import Comparator, EmbeddingComparator, PixelComparator, Population
from facespace.kinds import Kind

SFACE = EmbeddingComparator(Population.from_record(vision.SFACE_POPULATION))
COMPARATORS: dict[Kind, Comparator] = {"embedding": SFACE, "pixels": PixelComparator()}
