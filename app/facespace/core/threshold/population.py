"""How unrelated people score in one embedder's feature space."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.rows import mean_rows, run_starts
from facespace.core.threshold import quality
from facespace.core.threshold.comparator import Scales
from facespace.core.threshold.normal import Normal


@dataclass(frozen=True, eq=False)
class Population:
    """Averages over k sets of faces, as `fit_population` measures them. It holds nobody's features.

    An embedder gives faces that have something in common a shared component, and different people
    then score high. Each set's centre is such a component, so their directions are projected out
    of every embedding. The scores that remain are close to normal, but spread more widely in some
    sets than in others. A subject therefore takes its scale from the centres that it lies near.
    """

    centres: Floats
    """Shape (k, d): the mean unit embedding of each set."""
    means: Floats
    """Shape (k,): the mean score between different people of each set."""
    deviations_of_one: Floats
    """Shape (k,): the deviation of those scores against one photo, by their upper tail."""
    deviations_of_many: Floats
    """Against the mean of very many photos, which has lost its noise but not its look-alikes."""
    scatter: float
    """The variance of a face around its set's centre, along one of the projected directions."""
    agreement: float
    """The median score between two photos of one person, in the set where that is highest."""
    length: float
    """The usual length of an embedding, before it is scaled to one."""
    good_length: float
    """That of a good face: the usual length in the set whose people are told apart best."""
    people: int
    """How many people the sets had, added up."""

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        arrays = {name: np.array(value) for name, value in record.items() if type(value) is list}
        # The first populations were stored without a `good_length`.
        return cls(**{"good_length": record["length"], **record, **arrays})

    def to_record(self) -> dict[str, Any]:
        """Plain numbers and lists, for JSON."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: np.round(value, 5).tolist() for name, value in values.items()}

    def project(self, embeddings: Floats) -> Floats:
        """Unit rows without the shared directions. Their dot products are scores."""
        return without(embeddings, self._directions)

    def poorness(self, embeddings: Floats) -> Floats:
        """From 0 for a good face to 1 for a poor one."""
        return quality.poorness(quality.relative_lengths(embeddings, self.good_length))

    def templates(self, photos: Floats, owners: Integers) -> tuple[Floats, Floats]:
        """Each owner's unit template, and its poorness. Each owner's rows are adjacent.

        A template can be poorer than 1: its photos' noise cancels out, and what they share stays.
        """
        poor = self.poorness(photos)
        rows = np.concatenate([self.project(photos), poor[:, None]], axis=1)
        means, _ = mean_rows(rows * quality.photo_weights(poor, owners), owners)
        means /= np.sqrt(np.square(means[:, :-1]).sum(axis=1, keepdims=True) + 1e-18)
        return means[:, :-1], means[:, -1]

    def nearness(self, mean_embeddings: Floats, prior: Floats | float = 1) -> Floats:
        """For the (n, d) means of subjects' unit embeddings, the (n, k + 1) chances of each set.

        The last is the chance of none of them. `prior` says how common each is thought to be.
        """
        slopes, offsets = self._discriminants
        closeness = mean_embeddings @ slopes - offsets
        weights = prior * np.exp(closeness - closeness.max(axis=1, keepdims=True))
        chances: Floats = weights / weights.sum(axis=1, keepdims=True)
        return chances

    def scales(self, photos: Floats, owners: Integers, prior: Floats | float = 1) -> Scales:
        """The scales of these embeddings' owners. Each owner's rows are adjacent."""
        weights = quality.photo_weights(self.poorness(photos), owners)
        counts = np.add.reduceat(weights, run_starts(owners))
        averages = mean_rows(weights * unit_rows(photos), owners)[0] / mean_rows(weights, owners)[0]
        means, of_one, of_many = self._table @ self.nearness(averages, prior).T
        return Scales(means, of_many + (of_one - of_many) / counts[:, 0])

    def spread_without_noise(self, embedding: Floats) -> float:
        """How many times as widely strangers score against many photos of this face as one."""
        _, of_one, of_many = self._table @ self.nearness(embedding[None])[0]
        return float(of_many / of_one)

    @cached_property
    def extreme_scales(self) -> Scales:
        """Every subject's scale is a weighted average of these."""
        means, of_one, of_many = self._table
        return Scales(np.append(means, means), np.append(of_one, of_many))

    @cached_property
    def unrelated(self) -> Normal:
        """How two faces score that have nothing in common, as in the narrowest set."""
        narrowest = self.deviations_of_one.argmin()
        return Normal(float(self.means[narrowest]), float(self.deviations_of_one[narrowest]))

    @cached_property
    def _table(self) -> Floats:
        """A column for each set, and a last one with their medians for faces like none of them."""
        table = np.array([self.means, self.deviations_of_one, self.deviations_of_many])
        return np.column_stack([table, np.median(table, axis=1)])

    @cached_property
    def _discriminants(self) -> tuple[Floats, Floats]:
        """The linear part of the log density around each centre, and around zero.

        What faces like none of the sets share is outside the directions, so they lie at zero.
        """
        centres = np.pad(self.centres, ((0, 1), (0, 0)))
        return centres.T / self.scatter, np.square(centres).sum(axis=1) / (2 * self.scatter)

    @cached_property
    def _directions(self) -> Floats:
        return directions_of(self.centres)


def directions_of(centres: Floats) -> Floats:
    """(d, k) orthonormal columns that span the centres."""
    return np.linalg.qr(centres.T).Q.astype(np.float32)


def without(rows: Floats, directions: Floats) -> Floats:
    """The rows with those directions projected out, at unit length."""
    return unit_rows(rows - (rows @ directions) @ directions.T)
