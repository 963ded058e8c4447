"""Clients that real generators make from a running server, with the manual's own examples."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.api import Gallery, ok
from tests.support.assets import ROOT, node_packages, python_packages
from tests.support.needs import need
from tests.support.photos import face, patterns, write_folder, zipped
from tests.support.server import ADMIN_KEY, Server

MANUAL = (ROOT / "docs" / "api.md").read_text("utf-8").partition("## Generated clients")[2]
# It needs older releases of httpx and typer than we do.
PYTHON_GENERATOR = ["openapi-python-client==0.29.1", "httpx==0.28.1"]
# The last generator that runs on Debian 12's Node.
TYPESCRIPT_GENERATOR = [
    "@hey-api/openapi-ts@0.85.2",
    "typescript@5.9.3",
    "@types/node@20.19.0",
    "tsx@4.20.6",
]

MORE_PYTHON = """
import io
from facespace_client.api.galleries import change_gallery, create_gallery, list_galleries
from facespace_client.api.images import get_image, get_thumbnail
from facespace_client.api.jobs import evaluate, get_job, get_report, import_archive
from facespace_client.api.jobs import list_jobs, train
from facespace_client.api.models import get_basis, list_methods
from facespace_client.api.subjects import get_subject

def file(name):
    return types.File(io.BytesIO(open(name, "rb").read()), name)

(image,) = get_subject.sync("club", "Ada", client=client).images
original = get_image.sync("club", image.id, client=client)
assert original.payload.read() == file("ada.jpg").payload.read()
assert get_thumbnail.sync("club", image.id, client=client).payload.read(2) == b"\\xff\\xd8"
form = models.IdentifyFilesBody(image=file("new.jpg"))
(found,) = identify.sync(
    "club", client=client, body=form, include="embedding"
).faces
assert (found.subject, len(found.embedding), found.quality.face_size > 40) == ("Ada", 128, True)
assert identify.sync("nowhere", client=client, body=file("new.jpg")).code == "not_found"

settings = {"name": "new", "features": "pixels", "false_match_rate": 1, "keep_visits_days": 7}
settings["preparation"] = {"width": 16, "height": 16}
create_gallery.sync(client=client, body=models.NewGallery.from_dict(settings))
# What the caller leaves out must stay as the gallery has it.
renamed = change_gallery.sync("new", client=client, body=models.GalleryChanges(name="lab"))
assert (renamed.name, renamed.keep_visits_days) == ("lab", 7)
assert [each.name for each in list_galleries.sync(client=client).items] == ["club", "lab"]
imported = import_archive.sync("lab", client=client, body=models.ImportArchiveBody(file("lab.zip")))
trained = train.sync("lab", client=client, body=models.Training(method="ifface"))
options = models.EvaluationOptions(method="ifface", repeats=1)
evaluated = evaluate.sync("lab", client=client, body=options, wait=200)
assert (imported.result.enrolled, trained.result.method) == (12, "ifface")
assert (evaluated.result.results[0].rank_one, evaluated.result.false_match_rate) == (1, 1)
kinds = [models.ImportJob, models.TrainJob, models.EvaluateJob]
for job, kind in zip([imported, trained, evaluated], kinds):
    assert type(job) is kind and get_job.sync(job.id, client=client) == job
assert [type(job) for job in list_jobs.sync("lab", client=client).items] == kinds[::-1]
assert get_basis.sync("lab", 1, client=client).payload.read(4) == b"\\x89PNG"
assert "<html" in get_report.sync(evaluated.id, client=client)
assert list_methods.sync(client=client).items[0].params[0].name == "components"
"""
MORE_TYPESCRIPT = """
import { getImage, getJob, train } from "./facespace";

const started = await train({ ...club });
const { data: job } = await getJob({ path: { id: started.data.id }, throwOnError: true });
// @ts-expect-error: only some kinds of job have a model as their result
job.result?.method;
const method: string | undefined = job.kind === "train" ? job.result?.method : undefined;
const photos = [photo("new.jpg")];
const added = await enroll({ ...club, body: { subject: "Ada", image: photos } });
const path = { gallery: "club", id: added.data.images[0].id };
const image: Blob = (await getImage({ path, throwOnError: true })).data;
console.log(JSON.stringify([method, image.size === photos[0].size]));
"""


@pytest.fixture
def server(tmp_path):
    lab = {f"p{p}/{n}.pgm": each for p in range(3) for n, each in enumerate(patterns(p, 4))}
    write_folder(tmp_path, {"ada.jpg": face(0), "new.jpg": face(0, 2), "lab.zip": zipped(lab)})
    with Server(tmp_path / "data") as running:
        Gallery.create(running.client, "club")
        yield running


def example(language, server):
    (block,) = re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)
    return block.replace("http://127.0.0.1:8000", server.url)


def run(folder, *command, **environment):
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"KEY": ADMIN_KEY, "no_proxy": "*"} | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def operations(server):
    paths = ok(server.client.get("/openapi.json"))["paths"]
    return {each["operationId"] for methods in paths.values() for each in methods.values()}


def test_the_python_client_enrolls_trains_identifies_and_downloads(server, tmp_path):
    packages = python_packages("python-generator", PYTHON_GENERATOR)
    python = [sys.executable, "-S"]
    own = {"PYTHONPATH": str(packages), "PATH": str(packages / "bin")}
    # The generator warns about each answer or body that it drops.
    options = ["--url", f"{server.url}/openapi.json", "--meta", "none", "--fail-on-warning"]
    run(tmp_path, *python, "-m", "openapi_python_client", "generate", *options, **own)
    modules = {file.stem for file in (tmp_path / "facespace_client" / "api").glob("*/[!_]*.py")}
    assert modules == operations(server)
    script = example("python", server) + MORE_PYTHON
    assert run(tmp_path, *python, "-c", script, **own) == "['Ada']\n"


def test_the_typescript_client_type_checks_and_runs(server, tmp_path):
    need(shutil.which("npm"), "needs Node and npm")
    packages = node_packages("typescript-generator", TYPESCRIPT_GENERATOR)
    (tmp_path / "node_modules").symlink_to(packages)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "example.ts").write_text(example("ts", server) + MORE_TYPESCRIPT)
    options = ["--input", f"{server.url}/openapi.json", "--output", "facespace"]
    run(tmp_path, packages / ".bin" / "openapi-ts", *options)
    functions = re.findall(r"export const (\w+)", (tmp_path / "facespace/sdk.gen.ts").read_text())
    assert {name.lower() for name in functions} == {n.replace("_", "") for n in operations(server)}

    options = ["--strict", "--target", "es2022", "--module", "preserve", "--types", "node"]
    run(tmp_path, packages / ".bin" / "tsc", *options, "--noEmit", "--skipLibCheck", "example.ts")
    lines = run(tmp_path, packages / ".bin" / "tsx", "example.ts").splitlines()
    assert list(map(json.loads, lines)) == [["Ada"], ["ifface-regularized", True]]
