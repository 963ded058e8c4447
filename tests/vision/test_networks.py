import hashlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from facespace.errors import NetworksUnavailable
from facespace.vision import NetworkSource
from facespace.vision.networks.cache import rewritten_graph
from facespace.vision.networks.download import NetworkFile
from facespace.vision.networks.registry import NETWORK_FILES
from tests.support.assets import networks_dir

FETCH = "from facespace.vision import NetworkSource; print(*NetworkSource(None).paths(), sep='\\n')"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, str(self.headers)))
        body = self.server.files.get(self.path, b"")
        self.send_response(200 if body else self.server.refusal)
        self.send_header("X-Repo-Commit", self.path.split("/")[-2].replace("main", "a" * 40))
        self.send_header("ETag", f'"{self.server.tag or hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.server.downloads += 1
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.refusal = [], 404
        server.downloads, server.tag = 0, None
        server.files = {
            f"/{file.repository}/resolve/{file.commit}/{file.name}": (
                networks_dir() / file.name
            ).read_bytes()
            for file in NETWORK_FILES
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(hub, tmp_path):
    """Fetches in a new process, because the hub's client reads its settings once, at import."""
    environment = {name: value for name, value in os.environ.items() if "HF_" not in name} | {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(tmp_path),
        "HF_TOKEN": "hf_users_own_token",
        "no_proxy": "127.0.0.1",
    }
    return lambda script=FETCH, **more: subprocess.run(
        [sys.executable, "-c", script],
        env=environment | more,
        capture_output=True,
        text=True,
        timeout=60,
    )


def test_files_are_downloaded_once_and_anonymously(hub, fetch):
    paths = fetch().stdout.splitlines()
    assert [Path(path).read_bytes() for path in paths] == list(hub.files.values())
    assert {path for path, _ in hub.requests} == set(hub.files)
    assert not any("hf_users_own_token" in headers for _, headers in hub.requests)

    hub.requests.clear()
    assert fetch().stdout.splitlines() == paths
    assert hub.requests == []


@pytest.mark.full
def test_either_published_export_of_a_network_is_taken(hub, fetch):
    hub.files = {"/repository/name/resolve/main/n.onnx": b"the other export"}
    other = hashlib.sha256(b"the other export").hexdigest()
    script = (
        "from facespace.vision.networks.download import NetworkFile, fetch\n"
        f"file = NetworkFile('repository/name', 'n.onnx', '0' * 64, None, other_export='{other}')\n"
        "print(fetch(file, None).read_text())"
    )
    assert fetch(script).stdout == "the other export\n"


@pytest.mark.full
def test_a_damaged_cache_is_repaired(hub, fetch):
    Path(fetch().stdout.splitlines()[0]).write_bytes(b"rotten")
    assert Path(fetch().stdout.splitlines()[0]).read_bytes() == next(iter(hub.files.values()))


def test_another_file_from_the_hub_is_refused(hub, fetch):
    hub.files = dict.fromkeys(hub.files, b"something else")
    assert "is not the published file" in fetch().stderr
    assert hub.downloads == 0


@pytest.mark.full
def test_main_serves_if_the_commit_is_gone_but_a_change_there_does_no_harm(hub, fetch):
    yunet, sface = NETWORK_FILES
    pinned = f"/{sface.repository}/resolve/{sface.commit}/{sface.name}"
    hub.files[pinned.replace(sface.commit, "main")] = hub.files.pop(pinned)
    hub.files[f"/{yunet.repository}/resolve/main/{yunet.name}"] = b"a later network"
    first, second = map(Path, fetch().stdout.splitlines())
    assert yunet.is_at(first)
    assert sface.is_at(second)


@pytest.mark.full
def test_retries_do_not_download_wrong_bytes_again(hub, fetch):
    hub.files, hub.tag = dict.fromkeys(hub.files, b"something else"), NETWORK_FILES[0].sha256
    script = (
        "from facespace.vision import NetworkSource\n"
        "for _ in range(3):\n"
        "    try: NetworkSource(None).paths()\n"
        "    except Exception as error: print(error)"
    )
    assert fetch(script).stdout.count("is not the published file") == 3
    assert hub.downloads == 1


@pytest.mark.full
def test_a_failure_shows_its_real_cause(hub, fetch, tmp_path):
    (tmp_path / "file").touch()
    unwritable = fetch(HF_HOME=str(tmp_path / "file")).stderr.splitlines()[-1]
    proxy = f"socks9://user:secret@127.0.0.1:{hub.server_port}"
    proxied = fetch(all_proxy=proxy, ALL_PROXY=proxy).stderr.splitlines()[-1]
    assert "Not a directory" in unwritable
    assert "HF_HOME" in unwritable
    assert "socks9" in proxied
    assert "ALL_PROXY" in proxied
    assert "secret" not in proxied
    assert "reach huggingface.co" not in unwritable + proxied


@pytest.mark.full
@pytest.mark.parametrize("status", [403, 503])
def test_a_refusing_hub_is_asked_once_and_both_ways_forward_are_given(hub, fetch, status):
    hub.files, hub.refusal = {}, status
    message = fetch().stderr.splitlines()[-1]
    assert "NetworksUnavailable" in message
    assert "huggingface.co" in message
    assert "FACESPACE_NETWORKS_DIR" in message
    assert len(hub.requests) == 1


def test_a_folder_is_checked_and_can_be_put_right_without_a_restart(tmp_path):
    source = NetworkSource(tmp_path)
    with pytest.raises(NetworksUnavailable, match="can't be read"):
        source.load()
    (tmp_path / NETWORK_FILES[0].name).write_bytes(b"something else")
    with pytest.raises(NetworksUnavailable, match="SHA-256"):
        source.load()
    shutil.copytree(networks_dir(), tmp_path, dirs_exist_ok=True)
    assert source.load() is source.load()


@pytest.fixture
def rewriting(tmp_path):
    """Asks for a graph that is cheap to make. `made` counts how often it was made."""

    def rewrite(path):
        graph.made += 1
        return b"graph"

    def graph(folder=tmp_path, sha256="a"):
        return rewritten_graph(NetworkFile("", "n.onnx", sha256, rewrite), Path("n.onnx"), folder)

    graph.made = 0
    return graph


def test_a_graph_is_rewritten_once_for_each_published_file(rewriting):
    assert (rewriting(), rewriting(), rewriting.made) == (b"graph", b"graph", 1)
    assert (rewriting(sha256="b"), rewriting.made) == (b"graph", 2)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1] + b"?"])
def test_a_damaged_graph_is_made_again(rewriting, tmp_path, damage):
    rewriting()
    (cached,) = tmp_path.iterdir()
    cached.write_bytes(damage(cached.read_bytes()))
    assert (rewriting(), rewriting(), rewriting.made) == (b"graph", b"graph", 2)


def test_a_graph_that_cannot_be_kept_is_still_used(rewriting, tmp_path):
    (tmp_path / "n.graph").mkdir()
    assert rewriting() == b"graph"
    assert [path.name for path in tmp_path.iterdir()] == ["n.graph"]


def test_heavy_libraries_are_imported_only_when_needed():
    NetworkSource(networks_dir()).load()  # only the very first start needs onnx
    script = """
import pathlib, sys
from facespace.vision import NetworkSource
heavy = {"huggingface_hub", "joblib", "onnx", "onnxruntime", "pillow_heif", "scipy"}
print(sorted(heavy & set(sys.modules)))
NetworkSource(pathlib.Path(sys.argv[1])).load()
print(sorted(heavy & set(sys.modules)))
"""
    output = subprocess.check_output([sys.executable, "-c", script, networks_dir()], text=True)
    assert output.splitlines() == ["[]", "['onnxruntime']"]
