"""Recognize and verify embeddings, as the `calculator` plugin gives them."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictFloat
from starlette.responses import JSONResponse, Response

from facespace.api.bodies import MAX_JSON_BYTES, read_body
from facespace.compreface import scores
from facespace.compreface.detection import Options
from facespace.compreface.endpoints import Call, Endpoints
from facespace.compreface.faults import Cause, Fault, reported_as
from facespace.compreface.inputs import ClientInput, parsed, query_of
from facespace.core.arrays import Floats, unit_rows
from facespace.errors import NotFound
from facespace.service.features.opening import open_gallery
from facespace.service.recognition import comparison, searching
from facespace.service.runtime.spaces import FeatureSpace
from facespace.vision import MAX_FACES

routes = Endpoints()

Embedding = Annotated[list[StrictFloat], Field(min_length=1, fail_fast=True)]
Embeddings = Annotated[list[Embedding], Field(max_length=MAX_FACES, fail_fast=True)]
Results = list[dict[str, Any]]


class Probes(ClientInput):
    embeddings: Embeddings


class Pairs(ClientInput):
    source: Embedding
    targets: Embeddings


@routes.add("POST", "/recognition/embeddings/recognize", "identify")
async def recognize(call: Call) -> Response:
    return await _with_body(call, _recognize)


@routes.add("POST", "/recognition/embeddings/faces/{image_id}/verify", "identify")
async def verify_with_image(call: Call) -> Response:
    return await _with_body(call, _verify_with_image)


@routes.add("POST", "/verification/embeddings/verify", "identify")
async def verify(call: Call) -> Response:
    return await _with_body(call, _verify)


async def _with_body(call: Call, work: Callable[[Call, object], Results]) -> Response:
    with call.workload.slot() as slot:
        body = await read_body(call.request, MAX_JSON_BYTES)
        return await slot.run(lambda: JSONResponse({"result": work(call, parsed(body))}))


def _recognize(call: Call, body: object) -> Results:
    embeddings, top_k = _for_gallery(call, body), Options.of(query_of(call.request)).top_k
    gallery = open_gallery(call.service, call.gallery)
    found = searching.search(gallery, _rows(gallery.space, embeddings), top_k, one_photo=False)
    candidates = scores.candidates(found, match_only=not call.caller.may("write"))
    return [
        {"embedding": embedding, "similarities": subjects}
        for embedding, subjects in zip(embeddings, candidates, strict=True)
    ]


def _verify_with_image(call: Call, body: object) -> Results:
    embeddings, match_only = _for_gallery(call, body), not call.caller.may("write")
    gallery = open_gallery(call.service, call.gallery)
    with reported_as(NotFound, Cause.NO_IMAGE):
        name, compared = comparison.with_image(
            gallery, call.image_id, _rows(gallery.space, embeddings), [True] * len(embeddings)
        )
    claims = [scores.claim(name, each, match_only=match_only) for each in compared]
    if gallery.row.require_live:  # an embedding can't show that its face was live
        claims = [scores.NOBODY] * len(claims)
    return _best_first(embeddings, (claim["similarity"] for claim in claims))


def _verify(call: Call, body: object) -> Results:
    pairs, space = Pairs.of(body), call.embedding_space()
    rows = _rows(space, [pairs.source, *pairs.targets])
    compared = comparison.with_embedding(space, rows[0], rows[1:], [True] * len(pairs.targets))
    return _best_first(pairs.targets, map(scores.of_comparison, compared))


def _for_gallery(call: Call, body: object) -> list[list[float]]:
    if call.gallery.kind != "embedding":
        raise Fault(
            Cause.INVALID, "This key's gallery matches pixels, not embeddings. Send photos."
        )
    return Probes.of(body).embeddings


def _rows(space: FeatureSpace, embeddings: list[list[float]]) -> Floats:
    if any(len(embedding) != space.size for embedding in embeddings):
        raise Fault(
            Cause.INVALID,
            f"An embedding must have {space.size} numbers. Those that CompreFace or another "
            "embedder made can't be compared with ours; get new ones with "
            "`face_plugins=calculator`.",
        )
    rows = np.array(embeddings)
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    if not peaks.all():
        raise Fault(Cause.INVALID, "An embedding is all zeros, and so stands for no face.")
    return unit_rows(rows / peaks).astype(np.float32)  # by the peak first, so no square overflows


def _best_first(embeddings: list[list[float]], similarities: Iterable[float]) -> Results:
    ranked = sorted(zip(embeddings, similarities, strict=True), key=lambda pair: -pair[1])
    return [{"embedding": embedding, "similarity": value} for embedding, value in ranked]
