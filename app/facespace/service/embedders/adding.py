"""Add a user's network: fit its population on their faces, and refuse it if it is of no use."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sqlalchemy import Connection

from facespace import vision
from facespace.core.arrays import Floats
from facespace.core.threshold.fitting import FEWEST_PEOPLE
from facespace.errors import AlreadyExists, InvalidNetwork, InvalidRequest, NetworksUnavailable
from facespace.service.embedders.records import AddedEmbedder, EmbedderSummary, Trial
from facespace.service.embedders.scalings import advice_on_scaling
from facespace.service.embedders.trial import Faces, try_out
from facespace.service.evaluation.photos import Photos, read_folders
from facespace.service.jobs.lease import Progress
from facespace.service.runtime.service import Service
from facespace.service.runtime.spaces import BUILT_IN, SFACE
from facespace.service.text.names import checked_name
from facespace.store import embedders
from facespace.store.names import same_name

# By the rule of three, a rate of 0.003 takes 1,000 pairs of strangers to show. These make 1,035.
PEOPLE_NEEDED = 46
PEOPLE_WITH_TWO_PHOTOS_NEEDED = 20
# A network is of no use if it names fewer members than this, or than this share of SFace's.
_FEWEST_NAMED, _FEWEST_BESIDE_SFACE = 0.2, 0.5
# Ten times the trial's target, which is too far from it to be chance.
_MOST_STRANGERS_NAMED = 0.03
# Other scalings are tried for a network that names this many fewer members than SFace.
_NOTABLY_FEWER = 0.03


class _SideBySide:
    """Several embedders as one, so that each photo is decoded and searched for its face once."""

    population: Mapping[str, Any] | None = None

    def __init__(self, parts: Sequence[vision.Embedder]) -> None:
        self._parts = parts
        self.size = sum(part.size for part in parts)

    def load(self) -> None:
        for part in self._parts:
            part.load()

    def embed(self, face: Image.Image) -> Floats:
        return np.concatenate([part.embed(face) for part in self._parts])


def add(
    service: Service,
    name: str,
    model: bytes,
    scaling: vision.Scaling,
    folders: Sequence[Path],
    progress: Progress,
) -> AddedEmbedder:
    """Each folder is one set of faces, with a subfolder for each person. No face is stored."""
    name = checked_name(name, "embedder's name")
    with service.read() as connection:
        _check_free(connection, name)
    network = service.extractors.added(model, scaling)
    networks = [network]
    with suppress(NetworksUnavailable):
        networks.append(service.extractors.sface())
    extractor = service.extractors.embedding(_SideBySide(networks))
    photos = read_folders(folders, extractor, progress, service.workers)
    _check_photos(photos, folders)

    both = Faces.of(photos)
    ours, sface = np.hsplit(both.embeddings, [network.size])
    faces = replace(both, embeddings=ours)
    trial = try_out(faces, (sface, SFACE) if sface.size else None)
    fault, advice = _fault(trial), None
    named = trial.rates.members_named
    if fault or (trial.sface and named < trial.sface.members_named - _NOTABLY_FEWER):
        advice = advice_on_scaling(service.extractors, model, scaling, photos, folders)
    if fault:
        raise InvalidNetwork(f"{fault} {advice or _likely_cause(trial)}")

    population = faces.population().to_record()
    with service.write(alone=True) as connection:
        _check_free(connection, name)
        row = embedders.add(
            connection,
            model,
            name=name,
            sha256=hashlib.sha256(model).hexdigest(),
            scaling=asdict(scaling),
            size=network.size,
            population=population,
        )
    return AddedEmbedder(
        **dict(EmbedderSummary.of(row)),
        photos=len(ours),
        failed_to_enroll=len(photos.failures),
        trial=trial,
        advice=advice,
    )


def _check_free(connection: Connection, name: str) -> None:
    if same_name(BUILT_IN, name) or embedders.named(connection, name):
        raise AlreadyExists("An embedder of that name exists already. Choose another name.")


def _check_photos(photos: Photos, folders: Sequence[Path]) -> None:
    for failure in photos.failures:
        if failure.code == InvalidNetwork.code:
            raise InvalidNetwork(f"{failure.file}: {failure.detail}")
    counts = np.unique(photos.labels, return_counts=True)[1]
    with photos.explaining_refusals():
        if len(counts) < PEOPLE_NEEDED:
            raise InvalidRequest(
                f"The faces are of {len(counts)} people, too few to support a false match rate: "
                f"it takes {PEOPLE_NEEDED} to tell how alike strangers can look. Give more, with "
                "one subfolder for each person. `faces` may be repeated to add a public data set."
            )
        if (several := np.sum(counts > 1)) < PEOPLE_WITH_TWO_PHOTOS_NEEDED:
            raise InvalidRequest(
                f"Too few people have two photos or more: {several}. It takes "
                f"{PEOPLE_WITH_TWO_PHOTOS_NEEDED} to tell how well one person's photos agree."
            )
        for place, folder in enumerate(folders):
            people = len(np.unique(photos.labels[photos.folders == place]))
            if people < 2 * FEWEST_PEOPLE:
                raise InvalidRequest(
                    f"{folder} shows too few people: {people}. Each folder needs "
                    f"{2 * FEWEST_PEOPLE}. Move them into another one."
                )


def _fault(trial: Trial) -> str | None:
    rates, sface = trial.rates, trial.sface
    needed = max(_FEWEST_NAMED, _FEWEST_BESIDE_SFACE * sface.members_named if sface else 0)
    if rates.members_named < needed:
        beside = f", where SFace names {sface.members_named:.0%}" if sface else ""
        return (
            f"The network doesn't separate these people: it names {rates.members_named:.0%} of "
            f"the members of a gallery{beside}."
        )
    if rates.strangers_named > _MOST_STRANGERS_NAMED:
        return (
            f"The network doesn't separate these people: it names {rates.strangers_named:.1%} of "
            f"strangers, where the target is {trial.false_match_rate:.1%}."
        )
    return None


def _likely_cause(trial: Trial) -> str:
    sface = trial.sface
    if sface and sface.members_named < _FEWEST_NAMED:
        return "As SFace fails too, check that each subfolder holds one person's photos."
    if sface and sface.strangers_named > _MOST_STRANGERS_NAMED:
        return "As SFace names many too, check that nobody has subfolders of two names."
    return (
        "The likely cause is wrong scaling: check `mean`, `std` and `bgr` against how the network "
        "was trained. Otherwise it may expect another alignment, or be no face embedder."
    )
