"""Recipes for a database of each format: its rows, and what a server on it answered.

    python -m tests.store.recipes

writes the recipe of today's format. The photos are patterns and drawings, of nobody.
"""

import base64
import functools
import hashlib
import json
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
from alembic import command
from onnx import TensorProto, helper
from sqlalchemy import MetaData

from facespace.core.arrays import unit_rows
from facespace.core.methods import METHODS
from facespace.core.threshold import fit_population
from facespace.store import embedders
from facespace.store.schema import FORMATS, alembic_config, connect
from facespace.store.tables import SQLITE_PAGE_BYTES
from facespace.vision import Scaling
from tests.support.api import Gallery, ok
from tests.support.cartoons import figure, scene
from tests.support.photos import PATTERN_GALLERY, encoded, pattern, zipped
from tests.support.server import Server

FOLDER = Path(__file__).with_name("formats")


@functools.cache
def photos():
    """Recipes refer to these by name, so each must stay what it is."""
    found = {f"pattern {who}.{shot}": pattern(who, shot) for who in range(6) for shot in range(4)}
    for who, day in [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (4, 0)]:
        drawing = scene([figure(who, day)], (400, 560)).reduce(2)
        found[f"drawing {who}.{day}"] = encoded(drawing, "PPM")
    found["large drawing"] = encoded(scene([figure(0, 2)], (400, 560)).resize((600, 840)), "PPM")
    return found


def load(revision):
    return json.loads((FOLDER / f"{revision}.json").read_bytes())


def build(recipe, revision, address):
    """Run the migrations up to that format and no further, and put the rows in."""
    with closing(connect(address)) as database, database.migrating() as connection:
        command.upgrade(alembic_config(connection), revision)
        for table in _tables(connection):
            stored = recipe["tables"][table.name]
            spacer = {"spacer": bytes(SQLITE_PAGE_BYTES)} if "spacer" in table.c else {}
            for row in stored["rows"]:
                values = {name: _thawed(value) for name, value in row.items()}
                connection.execute(table.insert().values(values | spacer))
            database.set_last_id(connection, table, stored["last_id"])


def rankings(gallery, probe):
    """The candidates of each model that can be activated, by its version."""
    found = {}
    for model in gallery.get("models")["items"]:
        if not model["erased"]:
            ok(gallery.request("POST", "models", model["version"], "activate"))
            (face,) = gallery.identify(probe)["faces"]
            found[str(model["version"])] = {
                each["subject"]: each["model_score"] for each in face["candidates"]
            }
    return found


def _tables(connection):
    schema = MetaData()
    schema.reflect(connection)
    return [table for table in schema.sorted_tables if table.name != "alembic_version"]


def _frozen(value):
    if not isinstance(value, bytes):
        return value
    name = next((name for name, photo in photos().items() if photo == value), None)
    return {"photo": name} if name else {"base64": base64.b64encode(value).decode()}


def _thawed(value):
    match value:
        case {"photo": name}:
            return photos()[name]
        case {"base64": text}:
            return base64.b64decode(text)
    return value


def _fill(server):
    """Something of every kind that is stored."""
    small = PATTERN_GALLERY | {"preparation": {"width": 8, "height": 8}}
    lab = Gallery.create(server.client, "Lab", **small)
    files = {f"Zoë {who}/{shot}.pgm": pattern(who, shot) for who in range(6) for shot in range(3)}
    jobs = [ok(lab.upload(zipped(files | {"Zoë 0/empty.png": b""})))]
    lab.train()
    lab.delete("subjects", "Zoë 5")
    lab.settled()
    for method in METHODS:
        lab.train(method, **({"members": 3} if method.startswith("random") else {}))
    lab.train("random-subspace", members=3, subsample=0.8, combine="vote")
    options = {"methods": ["ifface"], "train_per_subject": [2], "repeats": 2}
    jobs.append(ok(lab.request("POST", "evaluate", json=options)))

    club = Gallery.create(server.client, "클럽", false_match_rate=0.01)
    for who, name in [(0, "Ada"), (1, "Grace")]:
        club.add(name, photos()[f"drawing {who}.0"], photos()[f"drawing {who}.1"], force="true")
    details = {"display_name": "Ada L.", "metadata": {"팀": ["Red", 1]}}
    ok(club.request("PATCH", "subjects", "Ada", json=details))
    ok(club.send("strangers", photos()["drawing 4.0"], label="A visitor", force="true"), 201)
    # No answer is recorded about these, since they expire.
    keeping = {f"keep_{kind}_days": 3650 for kind in ("visits", "pictures", "unknown")}
    door = Gallery.create(server.client, "Door", **keeping)
    ok(door.send("visits", photos()["drawing 1.0"], source="gate"))
    door.add("Ada", photos()["drawing 0.0"])
    ok(door.send("visits", photos()["drawing 0.1"], source="gate"))
    door.add("Ada", photos()["large drawing"])
    assert door.get("unknown")["total"] == 1
    return lab, club, [f"/v1/jobs/{job['id']}" for job in jobs]


def _with_own_embedder(server):
    """`embedders add` needs real faces, so this stores a network that only shrinks the picture."""
    nodes = [
        helper.make_node(
            "AveragePool", ["face"], ["small"], kernel_shape=[28, 28], strides=[28, 28]
        ),
        helper.make_node("Flatten", ["small"], ["flat"]),
        helper.make_node("LpNormalization", ["flat"], ["vector"]),
    ]
    face = helper.make_tensor_value_info("face", TensorProto.FLOAT, [1, 3, 112, 112])
    vector = helper.make_tensor_value_info("vector", TensorProto.FLOAT, [1, 48])
    graph = helper.make_graph(nodes, "shrink", [face], [vector])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    network = model.SerializeToString()
    made_up = unit_rows(np.random.default_rng(0).normal(size=(100, 48)))
    with (
        closing(connect(server.data_dir / "facespace.db")) as database,
        database.write() as writing,
    ):
        embedders.add(
            writing,
            network,
            name="shrink",
            sha256=hashlib.sha256(network).hexdigest(),
            scaling=asdict(Scaling()),
            size=48,
            population=fit_population([(made_up, np.arange(100) // 2)]).to_record(),
        )
    gallery = Gallery.create(server.client, "Own", embedder="shrink", false_match_rate=1)
    for who, name in [(0, "Ada"), (1, "Grace")]:
        gallery.add(name, photos()[f"drawing {who}.0"])
    return gallery


def _answers(server):
    lab, club, paths = _fill(server)
    own = _with_own_embedder(server)
    for name in (lab.name, club.name, own.name):
        paths += [f"/v1/galleries/{name}{part}" for part in ("", "/subjects", "/models")]
    paths += ["/v1/galleries/Lab/subjects/Zoë 1", "/v1/galleries/클럽/strangers"]
    probes = ("drawing 0.2", "drawing 1.2", "drawing 4.0")
    return {
        "rankings": rankings(lab, photos()["pattern 2.3"]),
        "names": {probe: club.who(photos()[probe]) for probe in probes},
        "names_by_own_embedder": {probe: own.who(photos()[probe]) for probe in probes[:2]},
        "documents": {path: ok(server.client.get(path)) for path in paths},
        "key": server.new_key("write", club.name),
    }


def dump(address):
    with closing(connect(address)) as database, database.read() as connection:
        return {
            table.name: {
                "last_id": database.last_id(connection, table),
                "rows": [
                    {
                        name: _frozen(value)
                        for name, value in row.items()
                        if name != "spacer" and value is not None
                    }
                    for row in connection.execute(table.select()).mappings()
                ],
            }
            for table in _tables(connection)
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        with Server(Path(scratch, "data")) as running:
            answers = _answers(running)
        recorded = {"answers": answers, "tables": dump(running.data_dir / "facespace.db")}
    with (FOLDER / f"{FORMATS[-1]}.json").open("x", encoding="utf-8") as file:
        json.dump(recorded, file, ensure_ascii=False, indent=1)
