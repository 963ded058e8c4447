"""A compose project that is made from the shipped files, and leaves a user's own project alone."""

import json
import os
import shlex
import shutil
import subprocess
import uuid

import httpx

from tests.support.assets import ROOT

COMPOSE = shlex.split(os.environ["TEST_COMPOSE"])


def run(*command, check=True, **options):
    done = subprocess.run(command, capture_output=True, timeout=600, **options)
    assert not (check and done.returncode), done.stderr.decode()
    return done


def docker(*arguments, **options):
    return run("docker", *arguments, **options)


def run_once(*arguments):
    """A container's status and output. Podman would not tell `docker run --rm` the status."""
    container = docker("run", "--detach", "--network=none", *arguments).stdout.decode().strip()
    status, logs = int(docker("wait", container).stdout), docker("logs", container)
    docker("rm", "--volumes", container)
    return status, (logs.stdout + logs.stderr).decode()


def client_for(url, key):
    headers = {"X-API-Key": key.strip()}
    return httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False)


class Project:
    """`changes` is the text of one more compose file, with what a test must set otherwise."""

    def __init__(self, folder, files, changes, **environment):
        self.folder = folder
        for file in (ROOT / "docker").glob("*"):
            if file.suffix in (".yaml", ".conf"):
                shutil.copy(file, folder)
        (folder / "changes.yaml").write_text(changes)
        self._command = [*COMPOSE, "--project-name", f"facespace-test-{uuid.uuid4().hex[:8]}"]
        self._command += [f"--file={folder / name}" for name in [*files, "changes.yaml"]]
        inherited = {name: value for name, value in os.environ.items() if "FACESPACE_" not in name}
        self._environment = inherited | environment

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(self.log())  # pytest shows it if the test has failed
        self.run("down", "--volumes", "--timeout", "1")

    def run(self, *arguments, **options):
        return run(*self._command, *arguments, env=self._environment, **options)

    def up(self, *services):
        """Returns once every container has passed its health check."""
        self.run("up", "--no-build", "--wait", "--wait-timeout", "300", *services)

    def facespace(self, *arguments, **options):
        """A command in the server's container, as the docs give it."""
        return self.run("exec", "-T", "facespace", "facespace", *arguments, **options)

    def log(self, *services):
        done = self.run("logs", "--no-color", *services)
        return (done.stdout + done.stderr).decode()

    def containers(self, service):
        ids = self.run("ps", "--all", "--quiet", service).stdout.split()
        return json.loads(docker("inspect", *ids).stdout)

    def client(self, service="facespace", key=None):
        address = self.run("port", service, "8000").stdout.decode().strip()
        key = key or self.run("exec", "-T", service, "cat", "/data/admin.key").stdout.decode()
        return client_for(f"http://{address}", key)
