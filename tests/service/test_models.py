import io

import pytest
from PIL import Image

from facespace.core.methods import METHODS
from tests.support.api import Gallery, ok, refusal
from tests.support.photos import face, faces, pattern, patterns
from tests.support.server import eventually
from tests.support.tiers import full


@pytest.mark.parametrize("features", ["embedding", full("pixels")])
def test_every_method_trains_and_answers(client, features):
    gallery = Gallery.create(client, features=features, false_match_rate=1)
    for person in range(6):
        gallery.add(f"p{person}", *faces(person, 4))
    assert {each["method"] for each in ok(client.get("/v1/methods"))["items"]} == set(METHODS)
    for version, method in enumerate(METHODS, start=1):
        model = gallery.train(method)
        assert (model["version"], model["method"], model["active"]) == (version, method, True)
        assert gallery.identify(face(0))["model"] == version
        assert [gallery.who(face(person, 1)) for person in range(6)] == gallery.names()
    assert [model["active"] for model in gallery.get("models")["items"]] == [False] * 5 + [True]


def test_an_empty_body_trains_the_default_and_an_old_version_can_be_activated(client):
    gallery = Gallery.of_patterns(client, 4)
    assert ok(gallery.request("POST", "train"))["result"]["method"] == "ifface-regularized"
    first = gallery.identify(pattern(1, 9))
    assert gallery.train("random-subspace", members=7, combine="vote")["params"]["members"] == 7
    assert ok(gallery.request("POST", "models", 1, "activate"))["active"]
    assert gallery.identify(pattern(1, 9)) == first
    for version in [0, 3, 10**30]:
        assert refusal(gallery.request("POST", "models", version, "activate"))[0] == 404


@pytest.mark.parametrize(
    "body",
    [
        {"method": "magic"},
        {"method": ""},
        {"params": {"colour": 1}},
        {"params": {"self": 1}},
        {"method": "ifface", "params": {"components": 0}},
        {"method": "random-subspace", "params": {"members": 10**9}},
        {"method": "random-subspace", "params": {"fraction": "half"}},
    ],
)
def test_bad_settings_are_refused_before_a_job_is_made(client, body):
    gallery = Gallery.of_patterns(client, 2)
    assert refusal(gallery.request("POST", "train", json=body)) == (422, "invalid_request")
    assert gallery.get("jobs")["total"] == 0


def test_a_failed_training_gives_its_own_error_and_the_old_model_serves_on(client):
    gallery = Gallery.of_patterns(client)
    assert refusal(gallery.request("POST", "train")) == (422, "cannot_train")
    for person in range(3):
        gallery.add(f"p{person}", pattern(person))
    gallery.train("ifface")
    failed = gallery.request("POST", "train", json={"method": "fisherfaces"})
    assert refusal(failed) == (422, "cannot_train")
    job = ok(client.get(f"/v1/jobs/{failed.json()['job']}"))
    assert (job["status"], job["error"]["code"], job["result"]) == ("failed", "cannot_train", None)
    assert gallery.identify(pattern(0))["model"] == 1


def test_a_job_that_is_not_waited_for_can_be_followed(client):
    gallery = Gallery.of_patterns(client, 3)
    options = {"method": "ifface", "repeats": 2}
    started = gallery.request("POST", "evaluate", json=options, params={"wait": 0})
    assert ok(started, 202)["status"] in ("queued", "running")
    job = ok(client.get(started.headers["location"], params={"wait": 120}))
    assert (job["status"], job["progress"]) == ("succeeded", 1)
    ok(client.delete(started.headers["location"]), 204)
    assert refusal(client.get(started.headers["location"])) == (404, "not_found")


def test_a_model_is_refitted_once_over_a_tenth_of_the_subjects_are_new(client):
    gallery = Gallery.of_patterns(client, 9)
    gallery.train("ifface", components=4)
    gallery.add("p9", *patterns(9))
    assert (gallery.identify(pattern(9))["model"], gallery.who(pattern(9, 5))) == (1, "p9")
    assert gallery.get("jobs", kind="refit")["total"] == 0

    gallery.add("p10", *patterns(10))
    assert gallery.identify(pattern(10))["model"] in (None, 2)
    assert gallery.settled()["active_model"] == gallery.identify(pattern(10))["model"] == 2
    refitted = gallery.get("models", 2)
    assert (refitted["method"], refitted["params"]) == (
        "ifface",
        gallery.get("models", 1)["params"],
    )
    assert refitted["subject_count"] == 11


def test_a_refit_that_fails_leaves_the_untrained_matcher_and_is_tried_after_the_next_change(client):
    gallery = Gallery.of_patterns(client, 2)
    gallery.train("fisherfaces")
    gallery.delete("subjects", "p1")
    assert gallery.settled()["needs_refit"]
    assert [job["status"] for job in gallery.get("jobs", kind="refit")["items"]] == ["failed"]
    assert (gallery.identify(pattern(0))["model"], gallery.who(pattern(0))) == (None, "p0")
    gallery.add("p2", *patterns(2))
    eventually(lambda: gallery.identify(pattern(0))["model"] == 2)


def test_deleting_the_active_model_goes_back_to_the_untrained_matcher(client):
    gallery = Gallery.of_patterns(client, 3)
    gallery.train("ifface")
    gallery.delete("models", 1)
    assert (gallery.settled()["active_model"], gallery.identify(pattern(0))["model"]) == (
        None,
        None,
    )
    assert [model["erased"] for model in gallery.get("models")["items"]] == [True]
    assert gallery.train()["version"] == 2


def test_a_pixel_model_shows_its_basis(client):
    gallery = Gallery.of_patterns(client, 4)
    gallery.train("ifface")
    picture = Image.open(io.BytesIO(gallery.request("GET", "models", 1, "basis").content))
    assert picture.format == "PNG"
    assert len(picture.convert("L").getcolors()) > 20


@pytest.mark.full
def test_an_evaluation_names_whom_it_skipped_until_they_are_erased(client):
    gallery = Gallery.of_patterns(client, 4)
    gallery.add("<b>Loner", pattern(8))
    options = {"method": "ifface", "train_per_subject": 2, "repeats": 3}
    job = ok(gallery.request("POST", "evaluate", json=options, params={"wait": 120}))
    assert [each["rank_one"] for each in job["result"]["results"]] == [1]
    assert job["result"]["skipped_subjects"] == [{"subject": "<b>Loner", "image_count": 1}]
    assert "&lt;b&gt;Loner" in client.get(f"/v1/jobs/{job['id']}/report").text
    assert gallery.get()["active_model"] is None

    gallery.delete("subjects", "<b>Loner")
    for path in [f"/v1/jobs/{job['id']}", f"/v1/jobs/{job['id']}/report"]:
        assert "Loner" not in client.get(path).raise_for_status().text
    too_many = gallery.request("POST", "evaluate", json={"train_per_subject": 9})
    assert refusal(too_many) == (422, "invalid_request")


def test_a_comparison_measures_each_version_once_and_knows_when_it_is_outdated(client):
    gallery = Gallery.of_patterns(client, people=5)
    gallery.train("eigenfaces")
    gallery.train("ifface")
    gallery.delete("models", 1)
    gallery.add("p5", *patterns(5))
    assert gallery.settled()["active_model"] == 3
    job = ok(gallery.request("POST", "models", "compare", params={"wait": 120}))
    figures = {each["version"]: each["rank_one"] for each in job["result"]["versions"]}
    assert figures == {None: 1, 2: pytest.approx(1, abs=0.2)}

    def outdated():
        return ok(client.get(f"/v1/jobs/{job['id']}"))["result"]["outdated"]

    ok(gallery.request("POST", "models", "deactivate"), 204)
    assert (gallery.identify(pattern(0))["model"], outdated()) == (None, False)
    gallery.delete("subjects", "p5")
    assert outdated()


def test_cancelling_keeps_a_jobs_record_and_leaves_a_finished_one_alone(client):
    gallery = Gallery.of_patterns(client, people=3)
    slow = {"method": "random-subspace", "repeats": 1000}
    running = ok(gallery.request("POST", "evaluate", params={"wait": 0}, json=slow), 202)
    finished = ok(gallery.request("POST", "train"))
    assert ok(client.post(f"/v1/jobs/{finished['id']}/cancel")) == finished
    cancelled = ok(client.post(f"/v1/jobs/{running['id']}/cancel"))
    assert (cancelled["status"], cancelled["error"]["code"]) == ("failed", "cancelled")
    assert ok(client.get(f"/v1/jobs/{running['id']}")) == cancelled
