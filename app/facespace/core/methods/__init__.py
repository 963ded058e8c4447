"""Ways to learn a subspace. A new method is one file here and one line in METHODS."""

import reprlib
from collections.abc import Mapping

from facespace.core.methods.base import Method
from facespace.core.methods.eigenfaces import Eigenfaces
from facespace.core.methods.fisherfaces import Fisherfaces
from facespace.core.methods.ifface import IFFace
from facespace.core.methods.ifface_regularized import RegularizedIFFace
from facespace.core.methods.random_sampling_lda import RandomSamplingLDA
from facespace.core.methods.random_subspace import RandomSubspace
from facespace.errors import InvalidParams

__all__ = [
    "DEFAULT_METHOD",
    "METHODS",
    "Eigenfaces",
    "Fisherfaces",
    "IFFace",
    "Method",
    "RandomSamplingLDA",
    "RandomSubspace",
    "RegularizedIFFace",
    "create",
]

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (
        IFFace,
        RegularizedIFFace,
        RandomSubspace,
        RandomSamplingLDA,
        Eigenfaces,
        Fisherfaces,
    )
}
DEFAULT_METHOD = RegularizedIFFace.name


def create(name: str, params: Mapping[str, object]) -> Method:
    """An unfitted method, from its name and its parameters as JSON gives them."""
    if name not in METHODS:
        raise InvalidParams(
            f"There is no method {reprlib.repr(name)}. Use one of {', '.join(METHODS)}."
        )
    return METHODS[name](**params)
