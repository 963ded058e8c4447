import subprocess
import sys

import pytest

from tests.support.api import Gallery, ok
from tests.support.server import ADMIN_KEY


def test_every_operation_is_described(sqlite_server):
    document = ok(sqlite_server.client_with(None).get("/openapi.json"))
    operations = [each for path in document["paths"].values() for each in path.values()]
    assert len(operations) > 30
    for operation in operations:
        assert operation["description"], operation["operationId"]
        for parameter in operation.get("parameters", []):
            assert parameter["description"], (operation["operationId"], parameter["name"])


@pytest.mark.full
def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(new_server, tmp_path):
    server = new_server().start()
    gallery = Gallery.of_patterns(server.client, 4, name="club")
    gallery.train()
    # Most requests go to a gallery that exists, and so reach past the 404.
    (tmp_path / "schemathesis.toml").write_text(
        '[parameters]\n"path.gallery" = "club"\n'
        # No visit ever comes, so a wait for one would last as long as it says.
        '[[operations]]\ninclude-operation-id = "list_visits"\nparameters = { wait = 0 }\n'
    )
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    destructive = "delete_gallery|change_gallery|empty_gallery|revoke_key"
    for selection in ["--exclude-operation-id-regex", "--include-operation-id-regex"]:
        run = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
                *("--header", f"X-API-Key: {ADMIN_KEY}", "--checks", checks),
                *(selection, destructive, "--phases", "examples,coverage,fuzzing"),
                *("--max-examples", "15", "--seed", "1", "--request-timeout", "120"),
                *("--suppress-health-check", "all", "--no-color"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert run.returncode == 0, run.stdout + run.stderr
        assert " passed" in run.stdout
    assert '"level": "error"' not in server.log
