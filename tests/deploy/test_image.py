"""The image, as the compose files and the systemd units run it. `.ci/try-image` runs these."""

import ast
import io
import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pillow_heif
import pytest

from tests.deploy.compose import COMPOSE, Project, client_for, docker, run, run_once
from tests.deploy.images import IMAGE, WITH_SYSTEMD, build_command, copy_of_the_clone
from tests.support.api import Gallery, ok, refusal
from tests.support.assets import ROOT
from tests.support.films import clip, post_clip, standing, who
from tests.support.photos import face, faces
from tests.support.rtsp import PASSWORD, USER, RtspCamera
from tests.support.server import ADMIN_KEY, eventually
from tests.support.streams import answer_to, opened_stream
from tests.vision.test_networks import hub  # noqa: F401

LIMITED = f"image: {IMAGE}, mem_limit: 512m, memswap_limit: 512m"
ANY_PORT = 'ports: !override ["127.0.0.1::8000"]'
ONE_SERVER = f"services:\n  facespace: {{{LIMITED}, {ANY_PORT}}}\n"


def club(client):
    gallery = Gallery.create(client, "club", keep_visits_days=1)
    for person in range(4):
        gallery.add(f"member{person}", *faces(person))
    return gallery


def in_image(program, *arguments, image=IMAGE):
    status, output = run_once("--no-healthcheck", "--entrypoint", program, image, *arguments)
    assert status == 0, output
    return output


def states(project, service):
    return [
        (each["State"]["ExitCode"], each["State"]["OOMKilled"], each["RestartCount"])
        for each in project.containers(service)
    ]


@pytest.mark.parametrize(
    "files", [["compose"], ["compose.replicas"], ["compose", "compose.cameras"]]
)
def test_the_compose_files_are_valid(files):
    options = [f"--file={ROOT}/docker/{name}.yaml" for name in files]
    secrets = {"POSTGRES_PASSWORD": "secret", "FACESPACE_API_KEY": ADMIN_KEY}
    assert run(*COMPOSE, *options, "config", "--quiet", env=os.environ | secrets).stderr == b""


def test_the_install_is_small_and_still_has_all_that_the_source_imports():
    megabytes = int(in_image("du", "-sm", "/opt/facespace").split()[0])
    print(f"/opt/facespace has {megabytes} MB.")
    assert megabytes <= 500
    imports = {
        ast.unparse(node)
        for file in (ROOT / "app").rglob("*.py")
        if file.name != "estimators.py"
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    others = ("facespace", "__future__", "_typeshed", "dask", "distributed", "sklearn", "msvcrt")
    wanted = [each for each in sorted(imports) if not each.split()[1].startswith(others)]
    assert "from scipy.linalg import eigh" in wanted
    in_image("env", "ORT_DISABLE_TELEMETRY=1", "python", "-c", "\n".join(wanted))


def test_a_build_takes_the_networks_from_the_hub_and_does_without_liveness(hub, tmp_path):  # noqa: F811
    image, mirror = f"{IMAGE}-hub", f"HF_ENDPOINT=http://127.0.0.1:{hub.server_port}"
    options = ["--network=host", "--build-arg", mirror, "--target", "build"]
    built = run(*build_command(copy_of_the_clone(tmp_path), image, *options))
    assert hub.downloads == 2
    assert b"no liveness network" in built.stdout + built.stderr
    listed = in_image("ls", "/opt/networks", image=image).split()
    assert sorted(name.rpartition(".")[2] for name in listed) == ["graph", "graph", "onnx", "onnx"]
    docker("rmi", "--no-prune", image)


def test_one_server_from_its_first_start_to_a_restore_in_a_new_volume(tmp_path):
    with Project(tmp_path, ["compose.yaml"], ONE_SERVER) as project:
        project.up()
        status = project.run("exec", "-T", "facespace", "cat", "/proc/1/status", "/proc/1/mounts")
        for line in [b"Uid:\t10001\t", b"CapBnd:\t0000000000000000", b"NoNewPrivs:\t1"]:
            assert line in status.stdout
        assert b" / overlay ro," in status.stdout
        assert "Memory budget: 512 MB" in project.log()

        gallery = club(project.client())
        for method in ["ifface", "random-sampling-lda"]:
            assert gallery.train(method)["method"] == method
            assert (gallery.who(face(1, 5)), gallery.who(face(12))) == ("member1", None)
        pillow_heif.from_pillow(standing(2, 1)[0]).save(heic := io.BytesIO())
        assert gallery.who(heic.getvalue()) == "member2"
        assert who(post_clip(gallery, clip(standing(3, 10)))) == ["member3"]
        job = ok(gallery.request("POST", "evaluate", json={"repeats": 1}, params={"wait": 200}))
        assert "data:image/" in gallery.client.get(f"/v1/jobs/{job['id']}/report").text
        expected, old_key = gallery.identify(face(1, 5)), gallery.client.headers["X-API-Key"]

        project.run("stop")
        assert states(project, "facespace") == [(0, False, 0)]
        assert "Facespace has stopped." in project.log()
        assert '"level": "error"' not in project.log()
        project.run("down")
        project.up()
        assert gallery.through(project.client()).identify(face(1, 5)) == expected

        backup = project.facespace("backup", "-").stdout
        project.run("down", "--volumes")
        project.up()
        assert refusal(gallery.through(project.client()).request("GET")) == (404, "not_found")
        project.facespace("restore", "-", input=backup)
        assert project.facespace("restore", "-", input=backup, check=False).returncode == 1
        for client in project.client(), project.client(key=old_key):
            assert gallery.through(client).identify(face(1, 5)) == expected


@pytest.mark.parametrize("files", [[], ["facespace.db"]])
def test_a_folder_that_is_not_the_users_is_refused_with_the_cure(tmp_path, files):
    tmp_path.chmod(0o777 if files else 0o755)
    for name in files:
        (tmp_path / name).touch(0o600)
    status, output = run_once(f"--volume={tmp_path}:/data", IMAGE)
    assert status == 1
    assert f"{'/'.join(['/data', *files])}: Permission" in output
    assert "chown -R 10001" in output


def test_two_replicas_share_the_work_behind_nginx(tmp_path):
    changes = f"services:\n  facespace: {{{LIMITED}}}\n  proxy: {{{ANY_PORT}}}\n"
    secrets = {"POSTGRES_PASSWORD": "p@ss/w:rd#", "FACESPACE_API_KEY": ADMIN_KEY}
    with Project(tmp_path, ["compose.replicas.yaml"], changes, **secrets) as project:
        project.up()
        client, replicas = project.client("proxy", ADMIN_KEY), project.containers("facespace")
        assert len(replicas) == 2
        eventually(lambda: client.get("/readyz").is_success)
        gallery = club(client)

        def each_replica_has_answered():
            with ThreadPoolExecutor(4) as pool:
                assert set(pool.map(gallery.who, [face(1, 5)] * 4)) == {"member1"}
            return all(b"/identify" in docker("logs", each["Id"]).stderr for each in replicas)

        eventually(each_replica_has_answered)
        url = str(client.base_url).rstrip("/")
        with opened_stream(url, gallery.name, origin=url) as stream:
            answers = [answer_to(stream, frame) for frame in standing(0, 4)]
        assert answers[-1]["faces"][0]["subject"] == "member0"
        assert project.facespace("backup", "-").stdout.startswith(b"SQLite format 3")

        docker("stop", replicas[0]["Id"])
        # A request may be lost in the seconds before nginx looks the replicas up again.
        eventually(lambda: all(client.get("/readyz").is_success for _ in range(10)))
        assert [gallery.who(face(2, 5)) for _ in range(4)] == ["member2"] * 4
        assert "member" not in project.log()


def cameras_file(camera):
    source = f"rtsp://{USER}:${{DOOR_PASSWORD}}@127.0.0.1:{camera.port}/door"
    return f'gallery = "club"\n[[cameras]]\nname = "front"\nsource = "{source}"\n'


def test_the_watcher_logs_a_visit_and_outlasts_a_refused_password(tmp_path):
    # On the host's network, as the camera listens on loopback only.
    changes = f"{ONE_SERVER}  watch: {{{LIMITED}, network_mode: host}}\n"
    with (
        RtspCamera(tmp_path, clip(standing(1, 20), "mpegts")) as camera,
        Project(tmp_path, ["compose.yaml", "compose.cameras.yaml"], changes) as project,
    ):
        (tmp_path / "cameras.toml").write_text(cameras_file(camera))
        project.up("facespace")
        gallery = club(project.client())

        def start_with(password):
            (tmp_path / "cameras.env").write_text(f"DOOR_PASSWORD='{password}'\n")
            project.up()
            gallery.client = project.client()  # the server may have a new container too

        def front():
            return next(iter(gallery.get("cameras")["items"]), {})

        start_with("wr$ng")
        eventually(lambda: "password" in (front().get("detail") or ""))
        assert project.containers("watch")[0]["State"]["Running"]
        assert states(project, "watch") == [(0, False, 0)]

        start_with(PASSWORD)
        eventually(lambda: front()["state"] == "up")
        assert eventually(lambda: gallery.get("visits")["items"])[0]["subject"] == "member1"
        project.run("stop", "watch")
        assert states(project, "watch") == [(0, False, 0)]
        assert not any(secret in project.log() for secret in ["member1", PASSWORD])


@contextmanager
def booted(folder):
    """A machine with the units installed, and that folder as /etc/facespace. It gives a shell."""
    volumes = [f"--volume={folder}:/etc/facespace", f"--volume={ROOT}/systemd:/units:ro"]
    # Sandboxing a unit takes mounts. The host's network has the camera on its loopback.
    rights = ["--cap-add=SYS_ADMIN", "--security-opt=apparmor=unconfined", "--network=host"]
    options = [*volumes, *rights, "--tmpfs=/run", "--tty"]
    machine = docker("run", "--detach", *options, WITH_SYSTEMD).stdout.decode().strip()

    def shell(line, check=True):
        return docker("exec", machine, "sh", "-c", line, check=check).stdout.decode()

    def await_boot():
        eventually(lambda: shell("systemctl is-active multi-user.target", False) == "active\n")

    def reboot():
        docker("restart", "--time=60", machine)
        await_boot()

    try:
        await_boot()
        yield shell, reboot
    finally:
        print(shell("journalctl --no-pager", False), docker("logs", machine).stdout.decode())
        docker("rm", "--force", machine)


def test_the_units_keep_to_their_limits_and_come_back_after_a_reboot(tmp_path):
    tmp_path.chmod(0o755)
    # Any free port, as 8000 may be taken, and a quota that is below any machine's cores.
    (tmp_path / "changes.conf").write_text(
        "[Service]\nCPUQuota=100%\n"
        "ExecStart=\nExecStart=/opt/facespace/bin/facespace serve --port 0\n"
    )
    (tmp_path / "facespace.env").write_text("FACESPACE_NETWORKS_DIR=/opt/networks\n")
    (tmp_path / "cameras.env").write_text(f"DOOR_PASSWORD='{PASSWORD}'\n")
    with (
        RtspCamera(tmp_path, clip(standing(1, 20), "mpegts")) as camera,
        booted(tmp_path) as (shell, reboot),
    ):

        def client_of_this_boot():
            def addresses():
                return re.findall(r"ready at (http://[\d.:]+)", shell("journalctl -u facespace"))

            url = eventually(addresses)[0]
            return client_for(url, shell("cat /var/lib/facespace/admin.key"))

        (tmp_path / "cameras.toml").write_text(cameras_file(camera))
        shell("cp /units/* /etc/systemd/system && systemd-analyze verify /units/*")
        shell(
            "install -m 644 -Dt /etc/systemd/system/facespace.service.d /etc/facespace/changes.conf"
        )
        shell("systemctl enable --now facespace && systemctl enable facespace-watch")
        gallery = club(client_of_this_boot())
        assert "Threads for image work: 1. Memory budget: 1024 MB." in shell("journalctl")

        reboot()
        gallery = gallery.through(client_of_this_boot())
        assert eventually(lambda: gallery.get("visits")["items"])[0]["subject"] == "member1"
        shell("systemctl stop facespace facespace-watch")
        results = shell("systemctl show --value --property Result facespace facespace-watch")
        assert results.split() == ["success", "success"]
        assert not any(secret in shell("journalctl") for secret in ["member1", PASSWORD])


def test_the_health_check_follows_the_command():
    def health(command, before):
        """The check, in a container whose first process has those arguments and serves nothing."""
        script = f"{before}; python /opt/health.py; exit $?"
        return run_once("--no-healthcheck", "--entrypoint=sh", IMAGE, "-c", script, *command)

    beat = "touch -d '{} seconds ago' $FACESPACE_HEARTBEAT_FILE"
    assert health(["watch"], beat.format(0)) == (0, "")
    status, output = health(["watch"], beat.format(100))
    assert (status, "no sign of life" in output) == (1, True)
    assert health(["serve"], beat.format(0))[0] == 1
    listen = "cd /tmp; touch readyz; python -um http.server 9000 >log 2>&1 &"
    listen += " until grep -qs Serving log; do sleep 0.1; done"
    assert health(["serve", "--port", "9000"], listen) == (0, "")
