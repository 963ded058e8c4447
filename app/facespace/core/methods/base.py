"""The interface of every method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facespace.core.arrays import Floats, Integers
from facespace.core.methods.algebra import BLOCK_BYTES, blocks, class_means
from facespace.core.methods.inputs import checked_labels, checked_rows, classes_of
from facespace.core.methods.params import Param, check_params
from facespace.errors import CannotTrain, InvalidParams
from facespace.kinds import Kind

Arrays = dict[str, NDArray[Any]]
# Like the built-in map, which is the default. Results keep the order of their arguments.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class TrainingSet:
    """Checked input of a fit: (N, d) features, and (N,) classes numbered 0 to c − 1."""

    features: Floats
    classes: Integers
    kind: Kind
    mapper: Mapper

    @property
    def n_subjects(self) -> int:
        return int(self.classes.max()) + 1


class Method(ABC):
    """Learns a subspace, makes templates in it, and scores probes against them.

    A fitted method holds no template and no label, so it serves people it never saw. The
    public methods check their input, so a subclass gets finite float32 rows of the right width.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    parameters: ClassVar[tuple[Param, ...]]
    # True: a template for each image. False: one for each subject, from its mean features.
    per_image: ClassVar[bool] = False

    def __init__(self, /, **params: object) -> None:
        self._asked = check_params(self.name, self.parameters, params)
        self.params = dict(self._asked)
        self._arrays: Arrays | None = None

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.params.items())
        return f"{type(self).__name__}({settings})"

    @classmethod
    def describe(cls) -> dict[str, Any]:
        params = [param.describe() for param in cls.parameters]
        return {"method": cls.name, "summary": cls.summary, "params": params}

    def memory_needed(self, n_images: int, n_subjects: int, n_features: int) -> int:
        """An upper estimate of the bytes that fit() takes, beyond the features themselves."""
        # A small set doesn't fill its blocks: six copies in double precision are the most.
        scratch = (
            min(8 * BLOCK_BYTES, BLOCK_BYTES // 4 + 48 * n_images * n_features) + 48 * n_images
        )
        return scratch + self._fit_bytes(n_images, n_subjects, n_features)

    def fit(
        self, features: ArrayLike, labels: ArrayLike, *, kind: Kind = "pixels", mapper: Mapper = map
    ) -> Self:
        """Learn from (N, d) features and (N,) labels.

        `kind` says what the features are, and `mapper` runs members' separate fits.
        """
        if kind not in get_args(Kind):
            raise InvalidParams(f"The kind must be 'pixels' or 'embedding', not {kind!r}.")
        try:
            rows = checked_rows(features, "features")
            classes = classes_of(labels, len(rows))[1]
        except ValueError as error:
            raise CannotTrain(str(error)) from None
        if rows.size == 0:
            raise CannotTrain("There are no photos to train on. Enroll some first.")
        self.params = dict(self._asked)
        return self.restore(self._fit(TrainingSet(rows, classes, kind, mapper)))

    def arrays(self) -> Arrays:
        """All that was learned, as plain arrays."""
        if self._arrays is None:
            raise RuntimeError(f"This {self.name} model is not fitted. Call fit or restore first.")
        return dict(self._arrays)

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Take the arrays() of a model that had the same params."""
        self._arrays = dict(arrays)
        return self

    @property
    def dimensions(self) -> int:
        """The size of the learned subspace."""
        return int(self.arrays()["projection"].shape[1])

    @property
    def scores_by_dot_product(self) -> bool:
        """Whether a subject has one unit template, and its score is that times the probe's."""
        return False

    def basis(self, count: int) -> Floats:
        """The first directions of the subspace, as (count or fewer, d) rows of features."""
        return self.arrays()["projection"][:, :count].T

    def transform(self, features: ArrayLike) -> Floats:
        """(n, d) features as (n, dimensions) float32 coordinates."""
        return self._transform(self._rows(features, "features"))

    def templates(self, features: ArrayLike) -> Floats:
        """(n, d) images or subject means as (n, w) float32 rows, each independent of the rest."""
        return self._templates(self._rows(features, "features"))

    def enroll(self, features: ArrayLike, labels: ArrayLike) -> tuple[Floats, NDArray[Any]]:
        """The templates of a whole gallery, and their owners, ready for compare()."""
        rows = self._rows(features, "features")
        owners, classes = classes_of(labels, len(rows))
        if self.per_image:
            return self._templates(rows), owners[classes]
        return self._templates(class_means(rows, classes).astype(np.float32)), owners

    def compare(self, probes: ArrayLike, templates: ArrayLike, owners: ArrayLike) -> Floats:
        """(P, T) scores of raw (P, d) probes. A subject's score is the largest of its rows."""
        rows, templates = self._rows(probes, "probes"), np.asarray(templates, np.float32)
        # Their values are not read here: that would take as long as the search itself.
        if templates.ndim != 2:
            raise ValueError(f"The templates must be 2-D, as from enroll(), not {templates.shape}.")
        return self._compare(rows, templates, checked_labels(owners, "owners", len(templates)))

    def predict(self, probes: ArrayLike, templates: ArrayLike, owners: ArrayLike) -> NDArray[Any]:
        """The owner of each probe's best template: a closed-set answer."""
        scores = self.compare(probes, templates, owners)
        if scores.shape[1] == 0:
            raise ValueError("There are no templates to choose from. Enroll someone first.")
        if not np.isfinite(scores).all():
            raise ValueError("The templates give scores that aren't finite. Use those of enroll().")
        best: Integers = scores.argmax(axis=1)
        return np.asarray(owners)[best]

    def _rows(self, values: ArrayLike, what: str) -> Floats:
        return checked_rows(values, what, len(self.arrays()["mean"]))

    def _transform(self, rows: Floats) -> Floats:
        arrays = self.arrays()
        projected = np.empty((len(rows), self.dimensions), np.float32)
        # With one direction, how BLAS rounds a row depends on its place. Spare digits hide that.
        mean = arrays["mean"].astype(float) if self.dimensions == 1 else arrays["mean"]
        for block in blocks(len(rows), mean.nbytes):
            np.matmul(rows[block] - mean, arrays["projection"], out=projected[block])
        return projected

    @abstractmethod
    def _templates(self, rows: Floats) -> Floats: ...

    @abstractmethod
    def _compare(self, probes: Floats, templates: Floats, owners: Integers) -> Floats: ...

    @abstractmethod
    def _fit(self, training: TrainingSet) -> Arrays: ...

    @abstractmethod
    def _fit_bytes(self, n_images: int, n_subjects: int, n_features: int) -> int: ...


def subspace(mean: Floats, projection: Floats) -> Arrays:
    """The arrays that transform() reads."""
    return {"mean": mean.astype(np.float32), "projection": projection}
