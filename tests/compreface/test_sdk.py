import pytest

from tests.compreface import sdk
from tests.compreface.clients import NOBODY, Client
from tests.support.photos import blank, face, write_folder

pytestmark = pytest.mark.full


@pytest.fixture
def photos(tmp_path):
    files = {"ada.jpg": face(0), "ada2.jpg": face(0, 2), "other.jpg": face(1), "wall.png": blank()}
    return write_folder(tmp_path, files)


def test_the_sdk_enrolls_recognizes_and_deletes(writer, photos):
    seen = sdk.run(
        writer,
        photos,
        """
        seen["empty"] = recognition.recognize("ada.jpg")
        seen["added"] = collection.add("ada.jpg", "Ada Lövelace", {"det_prob_threshold": 0.8})
        options = {"limit": 0, "det_prob_threshold": 0.8, "prediction_count": 1, "status": False,
                   "face_plugins": "age,gender,landmarks"}
        seen["member"] = recognition.recognize(open("ada2.jpg", "rb").read(), options)
        seen["stranger"] = recognition.recognize("other.jpg", {"status": True})
        seen["wall"] = recognition.recognize("wall.png")
        seen["listed"] = collection.list()
        seen["verified"] = collection.verify("ada2.jpg", seen["added"]["image_id"])
        seen["deleted"] = collection.delete(seen["added"]["image_id"])
        collection.add("ada2.jpg", "Ada Lövelace")
        seen["untrained"] = collection.delete_all("ada lövelace")
        """,
    )
    assert seen["empty"]["result"][0]["subjects"] == [NOBODY]
    assert seen["added"]["subject"] == "Ada Lövelace"
    (member,) = seen["member"]["result"]
    assert member.keys() == {"box", "landmarks", "subjects"}
    assert member["subjects"][0]["subject"] == "Ada Lövelace"
    assert member["subjects"][0]["similarity"] > 0.8
    assert seen["stranger"]["result"][0]["subjects"][0]["similarity"] < 0.4
    assert "plugins_versions" in seen["stranger"]
    assert seen["wall"]["code"] == 28
    assert seen["listed"]["faces"] == [seen["added"]] == [seen["deleted"]]
    assert seen["verified"]["result"][0]["similarity"] > 0.8
    assert seen["untrained"] == {"deleted": 1}
    assert writer.names() == []


def test_the_sdk_manages_subjects(sqlite_server, gallery, photos):
    seen = sdk.run(
        Client.with_new_key(sqlite_server, "admin", gallery),
        photos,
        """
        seen["added"] = [subjects.add(name) for name in ("Ada", "김 철수", "Grace", "ada")]
        seen["renamed"] = subjects.update("Ada", "Ada King")
        seen["deleted"] = subjects.delete("김 철수")
        seen["listed"] = subjects.list()
        seen["emptied"] = subjects.delete_all()
        """,
    )
    assert seen["added"][1] == seen["deleted"] == {"subject": "김 철수"}
    assert seen["added"][3]["code"] == 43
    assert seen["renamed"] == {"updated": True}
    assert seen["listed"] == {"subjects": ["Ada King", "Grace"]}
    assert seen["emptied"] == {"deleted": 2}


def test_the_sdk_detects_and_verifies_with_an_untied_key(sqlite_server, photos):
    seen = sdk.run(
        Client.with_new_key(sqlite_server, "identify"),
        photos,
        """
        server = CompreFace(host, port, {"face_plugins": "calculator", "status": True})
        seen["detected"] = server.init_face_detection(key).detect("ada.jpg")
        verify = server.init_face_verification(key).verify
        seen["same"], seen["other"] = verify("ada.jpg", "ada2.jpg"), verify("ada.jpg", "other.jpg")
        """,
    )
    assert len(seen["detected"]["result"][0]["embedding"]) == 128
    assert seen["same"]["result"][0]["face_matches"][0]["similarity"] > 0.8
    assert seen["other"]["result"][0]["face_matches"][0]["similarity"] < 0.4


def test_names_that_the_sdk_garbles_erase_nobody(writer, photos):
    writer.add("Tom", face(0))
    seen = sdk.run(
        writer,
        photos,
        """
        seen["codes"] = [
            reply["code"]
            for reply in (
                subjects.delete(""), subjects.delete("#1"), collection.delete_all(""),
                collection.delete(""), collection.delete_all("Tom & Jerry"),
                collection.add("other.jpg", "Tom & Jerry"),
            )
        ]
        """,
    )
    assert seen["codes"] == [10, 10, 26, 33, 26, 26]
    assert writer.get("/recognition/faces", subject="Tom")["total_elements"] == 1
