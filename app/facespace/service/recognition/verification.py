"""Whether a photo shows a given subject."""

from contextlib import suppress

from facespace.core.arrays import Floats
from facespace.core.matching.answers import OneToOne
from facespace.errors import InvalidRequest
from facespace.service.features.enrollable import chooser, read_photo
from facespace.service.features.opening import OpenGallery, open_gallery
from facespace.service.recognition.records import Verification
from facespace.service.runtime.service import Service
from facespace.service.subjects.finding import Reference, look_up, missing
from facespace.store.galleries import GalleryRow
from facespace.store.subjects import SubjectRow


def verify(
    service: Service, gallery: GalleryRow, who: Reference, photo: bytes, *, discreet: bool = False
) -> Verification:
    """With `discreet`, nothing but a match tells whether the subject is enrolled."""
    with service.read() as connection:
        subject = look_up(connection, gallery.id, who)
    if subject is None and not discreet:
        raise missing(who)
    opened = open_gallery(service, gallery)
    reading = read_photo(opened.extractor, photo, chooser(0), liveness=opened.liveness)
    service.metrics.observe_stages(reading.seconds)
    (face,) = reading.faces
    verdict = _compare(opened, face.vector, subject)
    fault = "poor_quality" if face.quality.unusable else None
    fault = fault if opened.passes_as_live(face.live) else "not_live"
    if discreet and (verdict is None or not verdict.match or fault):
        # The figures and the other reasons depend on the subject, so they would give it away.
        return Verification(
            match=False,
            score=None,
            threshold=None,
            stranger_chance=None,
            reason=fault or "below_threshold",
            live=face.live,
            box=face.box,
        )
    if verdict is None:
        raise InvalidRequest("The subject has no image to compare with. Enroll one.")
    return Verification(
        match=verdict.match and not fault,
        score=verdict.score,
        threshold=verdict.threshold,
        stranger_chance=verdict.stranger_chance,
        reason=fault or verdict.reason,
        live=face.live,
        box=face.box,
    )


def _compare(gallery: OpenGallery, probe: Floats, subject: SubjectRow | None) -> OneToOne | None:
    """Compare the probe with the subject. None if the index holds no image of theirs."""
    with gallery.index() as loaded, suppress(KeyError):
        # In a database that was replaced meanwhile, the row's number may be someone else's.
        if subject and loaded.identities[subject.id].uuid == subject.uuid:
            return loaded.index.verify(probe, subject.id)
        # A comparison in vain, so that an unknown name takes about as long as a known one.
        loaded.index.verify(probe, next(iter(loaded.identities), 0))
    return None
