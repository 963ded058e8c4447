"""Each method as a scikit-learn estimator. In a clone, `pip install '.[sklearn]'` installs it."""

import warnings
from dataclasses import make_dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from facespace.core import methods
from facespace.core.arrays import Floats, Integers
from facespace.core.evaluation.metrics import subject_scores
from facespace.core.methods import Method
from facespace.core.methods.single import SingleSubspace
from facespace.errors import CannotTrain
from facespace.kinds import Kind


class Classifier(ClassifierMixin, BaseEstimator):
    """Fits a method and enrolls the same images. The set is closed: every probe gets a label."""

    method: ClassVar[type[Method]]
    kind: Kind

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, labels = validate_data(self, X, y, ensure_min_samples=2)
        check_classification_targets(labels)
        params = {param.name: getattr(self, param.name) for param in self.method.parameters}
        subjects, classes = np.unique(labels, return_inverse=True)
        self.model_ = self._fitted(params, features, classes)
        order = np.argsort(classes, kind="stable")  # subject_scores needs sorted owners
        self.templates_, self.owners_ = self.model_.enroll(features[order], classes[order])
        self.classes_: NDArray[Any] = subjects
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, X: ArrayLike) -> Floats:
        """A score for each of `classes_`. With two, the second's less the first's."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _fitted(self, params: dict[str, Any], features: Floats, classes: Integers) -> Method:
        return self.method(**params).fit(features, classes, kind=self.kind)

    def _probes(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "model_")
        return validate_data(self, X, reset=False)

    def _scores(self, X: ArrayLike) -> Floats:
        probes = self._probes(X)
        scores = self.model_.compare(probes, self.templates_, self.owners_)
        return subject_scores(scores, self.owners_)


class SubspaceClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Classifier):
    """Also a transformer. An ensemble is none, since each member has a subspace of its own."""

    def transform(self, X: ArrayLike) -> Floats:
        probes = self._probes(X)
        return self.model_.transform(probes)

    @property
    def _n_features_out(self) -> int:
        return self.model_.dimensions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _adapted(method: type[Method], **defaults: object) -> Any:
    """scikit-learn reads an estimator's parameters from a real signature, which a dataclass has."""
    params = {param.name: param.default for param in method.parameters} | defaults
    described = [f"{param.name}: {param.description}" for param in method.parameters]
    kind = 'kind: What the features are: "pixels" or "embedding".'
    return make_dataclass(
        f"{method.__name__}Classifier",
        [*((name, Any, default) for name, default in params.items()), ("kind", Kind, "pixels")],
        bases=(SubspaceClassifier if issubclass(method, SingleSubspace) else Classifier,),
        namespace={
            "method": method,
            "__module__": __name__,
            "__doc__": "\n".join([method.summary, "", *described, kind]),
        },
        kw_only=True,
        eq=False,
        repr=False,
    )


EigenfacesClassifier = _adapted(methods.Eigenfaces)
FisherfacesClassifier = _adapted(methods.Fisherfaces)
RandomSubspaceClassifier = _adapted(methods.RandomSubspace)
RegularizedIFFaceClassifier = _adapted(methods.RegularizedIFFace)


class IFFaceClassifier(_adapted(methods.IFFace, selection_ratio=None)):  # type: ignore[misc]
    """Zhuang and Dai's inverse Fisher criterion, with the parameters of `methods.IFFace`.

    scikit-learn expects an estimator's defaults to fit any labels, even shuffled ones. So by
    default `selection_ratio` is the paper's, and drops to 0 with a warning if that selects no axis.
    """

    def _fitted(self, params: dict[str, Any], features: Floats, classes: Integers) -> Any:
        if params["selection_ratio"] is not None:
            return super()._fitted(params, features, classes)
        try:
            return super()._fitted({"components": params["components"]}, features, classes)
        except CannotTrain:
            model = super()._fitted(params | {"selection_ratio": 0}, features, classes)
        warnings.warn("The paper's rule selects no axis, so IFFace uses them all.", stacklevel=3)
        return model


class RandomSamplingLDAClassifier(_adapted(methods.RandomSamplingLDA)):  # type: ignore[misc]
    """Wang and Tang's ensemble, with the parameters of `methods.RandomSamplingLDA`."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Two classes give one direction. Every cosine is then 1 or -1, so overlapping classes tie.
        tags.classifier_tags.poor_score = True
        return tags
