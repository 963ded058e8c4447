from playwright.sync_api import expect

from tests.support.photos import blank, face, group, write_folder, zipped

CHOOSE_FILES = "Choose photos or a zip"
BUSY = {"status": 503, "code": "overloaded", "detail": "The server is busy."}


def test_a_new_user_gets_from_a_folder_to_a_named_photo(tab, tmp_path):
    files = {f"Member {p}/{shot}.pgm": face(p, shot) for p in range(4) for shot in range(3)}
    tab.open()
    tab.click("New gallery")
    tab.fill("Name", "Chess club")
    tab.click("Create")
    tab.choose("Choose a folder", write_folder(tmp_path / "photos", files))
    tab.sees("That makes 4 people")
    tab.click("Enroll 12 photos")
    tab.tally(enrolled=12)
    tab.follow("Identify a photo")
    tab.identify(group((face(2, 4), 2)))
    expect(tab.page.locator(".box")).to_have_text("Member 2")


def test_each_file_of_a_dropped_folder_gets_its_outcome(tab, gallery, tmp_path):
    files = {
        "Ada/1.pgm": face(0, 0),
        "Ada/2019/copy": face(0, 0),
        "Ada/wall.PNG": blank(),
        "Ada/broken.jpg": b"not a photo",
        "Ada/Thumbs.db": b"ignored",
        "Zoe\N{COMBINING DIAERESIS} 김.pgm": face(1, 0),
    }
    tab.expect_refusals(415, 422)
    tab.open(gallery.name, "enroll")
    tab.drop(write_folder(tmp_path / "photos", files))
    tab.click("Enroll 5 photos")
    tab.tally(enrolled=2, duplicate=1, refused=2)
    expect(tab.page.locator(".row", has_text="wall.PNG")).to_contain_text("No face was found")
    tab.click("2 Refused")
    expect(tab.page.locator(".row")).to_have_count(2)
    assert sorted(gallery.names()) == ["Ada", "Zoë 김"]


def test_a_dropped_folder_is_read_past_its_first_hundred_entries(tab, gallery, tmp_path):
    tab.open(gallery.name, "enroll")
    tab.drop(write_folder(tmp_path / "Ada", {f"{number}.jpg": b"." for number in range(230)}))
    tab.heading("230 photos to enroll")
    expect(tab.page.get_by_label("Name", exact=True)).to_have_value("Ada")


def test_loose_photos_can_be_named_after_their_files(tab, gallery):
    tab.open(gallery.name, "enroll")
    tab.choose(CHOOSE_FILES, {"Ada Lovelace.pgm": face(0), "Grace Hopper.pgm": face(1)})
    tab.page.get_by_label("Named after the files").check()
    tab.click("Enroll 2 photos")
    tab.tally(enrolled=2)
    assert sorted(gallery.names()) == ["Ada Lovelace", "Grace Hopper"]


def test_the_user_picks_the_face_where_a_photo_has_several(tab, gallery):
    tab.expect_refusals(404, 422)
    tab.open(gallery.name, "enroll")
    tab.choose(CHOOSE_FILES, {"pair.png": group((face(0), 2), (face(1), 1.7))})
    tab.fill("Name", "Grace")
    tab.click("Enroll 1 photo")
    tab.tally(refused=1)
    tab.click("Pick the face")
    tab.click("Face 2")
    tab.click("Enroll this face")
    tab.tally(enrolled=1)
    assert gallery.get("subjects", "Grace")["images"][0]["box"]["x"] > 300


def test_a_zip_is_imported_with_an_outcome_for_each_file(tab, gallery):
    archive = zipped({"all/Ada/1.pgm": face(0), "all/Grace/1.pgm": face(1), "all/Grace/2": blank()})
    tab.open(gallery.name, "enroll")
    tab.choose(CHOOSE_FILES, {"Photos.ZIP": archive})
    tab.click("Enroll the zip")
    tab.tally(enrolled=2, refused=1)
    expect(tab.page.locator(".row").first).to_contain_text("No face was found")
    assert sorted(gallery.names()) == ["Ada", "Grace"]


def test_files_that_are_of_no_use_are_explained(tab, gallery):
    tab.expect_refusals(415, 422)
    tab.open(gallery.name, "enroll")
    tab.choose(CHOOSE_FILES, {"notes.txt": b"words"})
    tab.sees("There are no photos among those files")
    tab.choose(CHOOSE_FILES, {"photos.zip": b"no zip"})
    tab.click("Enroll the zip")
    expect(tab.page.get_by_role("alert")).to_contain_text("zip")
    tab.click("Start over")
    tab.heading("Drop photos, a folder or a zip here")


def test_a_busy_server_is_waited_for(tab, gallery):
    busy = {"status": 503, "headers": {"Retry-After": "1"}, "json": BUSY}
    tab.expect_refusals(503)
    tab.open(gallery.name, "enroll")
    tab.page.route("**/v1/**/enroll", lambda route: route.fulfill(**busy), times=2)
    tab.choose(CHOOSE_FILES, {"1.pgm": face(0, 0), "2.pgm": face(0, 1)})
    tab.fill("Name", "Ada")
    tab.click("Enroll 2 photos")
    tab.tally(enrolled=2)


def test_an_enrollment_carries_on_after_a_lost_connection_and_a_look_elsewhere(tab, gallery):
    tab.expect_refusals("net::ERR_FAILED")
    tab.open(gallery.name, "enroll")
    tab.page.route("**/v1/**/enroll", lambda route: route.abort())
    tab.choose(CHOOSE_FILES, {f"{shot}.pgm": face(0, shot) for shot in range(6)})
    tab.fill("Name", "Ada")
    tab.click("Enroll 6 photos")
    tab.sees("The server can't be reached")
    tab.page.unroute("**/v1/**/enroll")
    tab.go("People")
    tab.go("Enroll")
    tab.click("Carry on")
    tab.tally(enrolled=6)


def test_camera_files_beside_the_folders_are_not_taken_for_people(tab, gallery, tmp_path):
    files = {"Ada/1.pgm": face(0), "IMG_0001.pgm": face(0, 1), "unnamed-001/1.pgm": face(1)}
    tab.open(gallery.name, "enroll")
    tab.drop(write_folder(tmp_path / "photos", files))
    tab.heading("2 photos to enroll")
    tab.sees("still unnamed: 1 folder")
    expect(tab.page.get_by_label("Named after the folders")).to_be_checked()
    tab.sees("People would be called IMG_0001")
    tab.click("Leave out 1 loose photo")
    tab.click("Enroll 1 photo")
    tab.tally(enrolled=1)
    assert gallery.names() == ["Ada"]


TEAMS = {
    f"{team}/P{person}/{shot}.pgm": face(person, shot)
    for person, team in enumerate(["Red", "Red", "Blue", "Blue"])
    for shot in range(2)
}


def test_a_folder_of_teams_is_refused_as_its_zip_is_until_a_depth_settles_it(
    tab, gallery, tmp_path
):
    why = "The folder Blue would be one person, but its entries show different people: P2, P3."
    assert why in gallery.upload(zipped(TEAMS)).json()["detail"]
    tab.open(gallery.name, "enroll")
    tab.choose("Choose a folder", write_folder(tmp_path / "photos", TEAMS | {"logo.png": blank()}))
    tab.sees(f"{why} If that level names the people everywhere, give a depth of 2.")
    tab.click("Enroll 9 photos")
    tab.sees("Nothing was enrolled")
    assert gallery.names() == []
    tab.fill("Depth (optional)", "2")
    tab.sees("That makes 4 people")
    tab.sees("above that depth: 1 file")
    tab.click("Enroll 9 photos")
    tab.tally(enrolled=8)
    assert sorted(gallery.names()) == ["P0", "P1", "P2", "P3"]


def test_enrolling_waits_for_the_faces_to_be_judged(tab, gallery, tmp_path):
    held = []

    def hold_the_second(route):
        held.append(route)
        if len(held) == 1:
            route.continue_()

    tab.open(gallery.name, "enroll")
    tab.page.route("**/import/paths", hold_the_second)
    tab.drop(write_folder(tmp_path / "photos", TEAMS))
    tab.until(lambda: len(held) == 2)
    tab.click("Enroll 8 photos")
    held[1].continue_()
    tab.sees("Nothing was enrolled")
    assert gallery.names() == []


def test_camera_names_are_enrolled_only_once_a_depth_confirms_them(tab, gallery):
    tab.open(gallery.name, "enroll")
    tab.choose(CHOOSE_FILES, {"IMG_0001.pgm": face(0)})
    tab.page.get_by_label("Named after the files").check()
    tab.click("Enroll 1 photo")
    tab.sees("as cameras name their files")
    tab.sees("Nothing was enrolled")
    tab.fill("Depth (optional)", "1")
    tab.click("Enroll 1 photo")
    tab.tally(enrolled=1)
