"""The watcher's file: what it may say, and how its mistakes are told."""

import json
import random
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest

from facespace.errors import InvalidRequest
from facespace.service.cameras.config import read
from facespace.service.cameras.topics import Topics
from facespace.vision import Box
from facespace.vision.video.zones import Zone

SECRET = "whsec_" + "A" * 32
FRONT = """gallery = "home"
[[cameras]]
name = "front"
source = "rtsp://viewer:s3cret@127.0.0.1/one"
"""


@pytest.fixture
def plan_of(tmp_path):
    def plan_of(content):
        file = tmp_path / "cameras.toml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(file, lambda: SECRET)

    return plan_of


def test_the_defaults_send_no_picture_and_no_unclear_face(plan_of):
    outlets = '[mqtt]\nurl = "mqtt://127.0.0.1"\n[[webhooks]]\nurl = "http://127.0.0.1/hook"'
    webhook, broker = plan_of(FRONT + outlets).outlets
    assert list(webhook.events) == ["member", "unknown", "camera"]
    assert (webhook.wants_pictures, broker.wants_pictures) == (False, False)


def test_a_file_from_windows_reads_the_same(plan_of):
    text = FRONT.replace("front", "Haustür")
    assert plan_of(text.replace("\n", "\r\n").encode("utf-8-sig")) == plan_of(text)


def test_any_password_from_the_environment_reaches_the_camera_whole(plan_of, monkeypatch):
    draw = random.Random(0)
    for _ in range(50):
        password = "".join(draw.choices("a/?#@:%[]${} \\\"'+&é", k=8))
        monkeypatch.setenv("DOOR", password)
        parts = urlsplit(plan_of(FRONT.replace("s3cret", "${DOOR}")).cameras[0].source.address)
        assert (unquote(parts.password), parts.hostname) == (password, "127.0.0.1")


def test_a_whole_address_may_come_from_the_environment(plan_of, monkeypatch):
    monkeypatch.setenv("DOOR", "rtsp://viewer:s3cret@127.0.0.1")
    text = FRONT.replace("rtsp://viewer:s3cret@127.0.0.1", "${DOOR}")
    assert plan_of(text) == plan_of(FRONT)


def test_a_relative_path_starts_at_the_file(plan_of, tmp_path):
    (tmp_path / "door.mp4").touch()
    plan = plan_of(FRONT.replace("rtsp://viewer:s3cret@127.0.0.1/one", "door.mp4"))
    assert plan.cameras[0].source == tmp_path / "door.mp4"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (FRONT + "rotate = 45", "Camera 'front', key 'rotate'"),
        (FRONT + 'rotate = "s3cret"', "Camera 'front', key 'rotate': It should be a valid integer"),
        (FRONT + 'aspect = "wide"', "Camera 'front', key 'aspect'"),
        (FRONT + "min_face_size = 2", "Camera 'front', key 'min_face_size'"),
        (FRONT + 'password = "s3cret"', "key 'password': There is no such key here, only name, "),
        (FRONT.replace("source", "sorce"), "Camera 'front', key 'sorce': There is no such key"),
        ("cameraz = 1\n" + FRONT, "key 'cameraz': There is no such key here, only gallery, "),
        (FRONT + '"rtsp://a:s3cret@b" = 1', "Camera 'front', key '...'"),
        (FRONT + "zone = [[0, 0], [640, 0], [640, 480]]", "key 'zone': Each corner"),
        (FRONT + "zone = [[0, 0], [nan, 0], [1, 1]]", "key 'zone': Each corner"),
        (FRONT + "zone = [[0, 0], [0.5, 0.5], [1, 1]]", "key 'zone': It needs three corners"),
        (FRONT + "zone = []", "key 'zone': It needs three corners"),
        (FRONT + "zone = [0, 0, 1, 1]", "Camera 'front', key 'zone'"),
        (FRONT + 'certificate = "none.pem"', "Camera 'front', key 'certificate'"),
        (FRONT + 'small_source = "a:s3cret"', "Camera 'front', key 'small_source'"),
        (FRONT + 'small_source = "rtsp://a:s3cret/@b"', "Camera 'front', key 'small_source'"),
        (FRONT + FRONT.partition("\n")[2], "key 'name': An earlier camera has the same name"),
        (
            FRONT + '[[cameras]]\nsource = "rtsp://a:s3cret@b"',
            "Camera 2, key 'name': It is missing",
        ),
        (FRONT.replace("front", "rtsp://a:s3cret@b"), "Camera 1, key 'name'"),
        (FRONT.replace("s3cret", "s3cret/1"), "Camera 'front', key 'source'"),
        (FRONT.replace("rtsp://viewer:s3cret@127.0.0.1/one", "s3cret"), "key 'source': It must be"),
        (
            FRONT.replace("viewer", "${NOT_SET}"),
            "'source': The environment has no value for NOT_SET",
        ),
        (FRONT.replace('/one"', "/one"), "line 4"),
        (FRONT.replace("[[cameras]]", "[cameras]"), "Put each under [[cameras]]"),
        (FRONT.replace('gallery = "home"', ""), "key 'gallery': It is missing"),
        ('gallery = "home"\ncameras = ["rtsp://a:s3cret@b"]', "Put each under [[cameras]]"),
        (FRONT + '[mqtt]\nurl = "http://a:s3cret@b"', "[mqtt], key 'url'"),
        (FRONT + '[mqtt]\nurl = "mqtt://a:1#s3cret@b"', "[mqtt], key 'url'"),
        (FRONT + '[mqtt]\nurl = "mqtt://b"\npicture = "yes"', "[mqtt], key 'picture'"),
        (FRONT + '[[webhooks]]\nurl = "http://a:s3cret@b"', "Webhook 1, key 'url'"),
        (FRONT + '[[webhooks]]\nurl = "http://b"\nsecret = "s3cret"', "Webhook 1, key 'secret'"),
        (FRONT + '[[webhooks]]\nurl = "http://b"\nevents = ["all"]', "should be 'member', 'unk"),
        (FRONT.encode("utf-16"), "not in UTF-8"),
        pytest.param(FRONT + "#" * 2**20, "over 1 MB", id="large"),
    ],
)
def test_a_mistake_names_its_place_and_no_password(plan_of, content, said):
    with pytest.raises(InvalidRequest) as refused:
        plan_of(content)
    message = refused.value.detail.partition("cameras.toml: ")[2]
    assert said in message
    assert "s3cret" not in message


def test_any_name_is_one_level_of_a_topic_and_its_own_device():
    names = ["a/b", "a%2Fb", "a+b", "#", "a b", "a_b", "Tür", "\ufffe", "{{ 1 }}"]
    topics = Topics("my #1 home", names, "homeassistant")
    levels = [topics.of(name, "visit").split("/") for name in names]
    assert [[unquote(level) for level in each] for each in levels] == [
        ["facespace", "my #1 home", name, "visit"] for name in names
    ]
    assert not set("+#\ufffe") & set("".join(map("".join, levels)))
    entities = [json.loads(each) for each in topics.discovery(pictures=True).values()]
    assert len({each["unique_id"] for each in entities}) == 4 * len(names)


def test_a_zone_may_have_a_notch():
    zone = Zone([[0, 0], [1, 0], [1, 1], [0.6, 1], [0.6, 0.5], [0.4, 0.5], [0.4, 1], [0, 1]])
    frame = SimpleNamespace(width=200, height=100)
    for x in range(5, 200, 10):
        for y in range(5, 100, 10):
            face = SimpleNamespace(box=Box(x - 20, y - 20, 40, 40), frame=frame)
            assert zone.holds(face) == (y < 50 or not 80 < x < 120)
