"""Regions in files and documents, and the faces that they mark."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from facespace.core.threshold import Population
from facespace.errors import InvalidRequest
from facespace.service.tags.choosing import MOST_FACES, varied
from facespace.service.tags.regions import Area, tagged_faces
from facespace.service.tags.sidecars import edit_sidecar
from facespace.service.tags.xmp import Xmp
from facespace.vision import SFACE_POPULATION, Box, MemoryBudget
from facespace.vision.images.decode import DecodedPhoto
from facespace.vision.images.metadata import Metadata, read_metadata
from tests.support.photos import encoded
from tests.tags.libraries import HEADS, SIZE, corner_and_size, microsoft, mwg, packet, photo

FACES = [Box(left + 15, top + 30, 108, 130) for left, top, _, _ in HEADS]
UPRIGHT = Metadata(*SIZE, 1, [])
PLAIN = packet(mwg(["Zoë", "Ben"]))


def turned(orientation):
    return Metadata(*(SIZE[::-1] if orientation > 4 else SIZE), orientation, [])


def names_of(body, metadata=UPRIGHT, faces=FACES):
    found = tagged_faces(Xmp(packet(body), "It").regions(), faces, metadata)
    return {place: region.name for place, region in found.items()}


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
def test_a_file_states_the_turn_that_decoding_makes(file_format, orientation):
    quick = {"AVIF": {"speed": 10}, "HEIC": {"enc_params": {"preset": "ultrafast"}}}
    content = photo([], 0, orientation, file_format, **quick.get(file_format, {}))
    assert read_metadata(content) == turned(orientation)
    with DecodedPhoto(content, 100, MemoryBudget()) as frame:
        assert (frame.width, frame.height) == SIZE


def test_xmp_is_found_after_a_pngs_pixels():
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", PLAIN.decode(), zip=True)
    png = encoded(Image.new("L", (9, 9)), pnginfo=info)
    text, pixels, end = (png.index(kind) - 4 for kind in (b"iTXt", b"IDAT", b"IEND"))
    moved = png[:text] + png[pixels:end] + png[text:pixels] + png[end:]
    assert "xmp" not in Image.open(io.BytesIO(moved)).info
    assert read_metadata(moved).xmp == [PLAIN]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_regions_belong_to_the_stored_picture(orientation):
    for schema in mwg, microsoft:
        assert names_of(schema(["Ada", "Ben"], orientation), turned(orientation)) == {
            0: "Ada",
            1: "Ben",
        }
    left, top, w, h = corner_and_size(0, orientation)
    area = Area.of(Box(20, 10, 138, 168), turned(orientation))
    assert area == pytest.approx((left + w / 2, top + h / 2, w, h))


@pytest.mark.parametrize("schema", [mwg, microsoft])
def test_regions_that_were_measured_on_the_upright_picture_are_found(schema):
    assert names_of(schema(["Ada", "Ben", "Cy"]), turned(6)) == {0: "Ada", 1: "Ben", 2: "Cy"}


def test_a_photo_may_have_been_scaled_since_it_was_tagged_but_not_cropped():
    assert names_of(mwg(["Ada"], size=(5200, 3000))) == {0: "Ada"}
    assert names_of(mwg(["Ada"], size=(800, 300))) == {}


def test_a_face_gets_no_name_that_is_in_doubt():
    assert names_of(mwg(["Ada", "Ben"]) + microsoft(["Eve", "Ben"])) == {1: "Ben"}
    side_by_side = [Box(25, 50, 60, 80), Box(90, 50, 60, 80)]
    assert names_of(mwg(["Ada"]), faces=side_by_side) == {}
    assert names_of(mwg(["Ada"]), faces=[Box(80, 80, 20, 24)]) == {}


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + PLAIN.replace(b"\n", b"\r\n"),
        b'\n<?xml version="1.0"?>' + PLAIN + b"\0\0",
        PLAIN.decode().encode("utf-16"),
        b'<?xml version="1.0" encoding="ISO-8859-1"?>' + PLAIN.decode().encode("latin-1"),
        PLAIN.replace(b"mwg-rs", b"r").replace(b"rdf:Bag", b"rdf:Seq"),
        PLAIN.replace(b"<rdf:Bag>", b"<rdf:Bag><!-- a note -->"),
    ],
    ids=["bom", "padding", "utf-16", "latin-1", "prefix", "comment"],
)
def test_every_spelling_gives_the_same_regions_and_can_be_added_to(content):
    xmp, expected = Xmp(content, "It"), Xmp(PLAIN, "It").regions()
    assert [each.name for each in expected] == ["Zoë", "Ben"]
    xmp.add("Cy", Area(0.5, 0.5, 0.25, 0.25), "family", SIZE)
    *own, added = Xmp(bytes(xmp), "It").regions()
    assert (own, added.name, added.gallery) == (expected, "Cy", "family")


@pytest.mark.parametrize("number", ["", "nan", "inf", "-1", "0", "wide"])
def test_a_region_with_a_senseless_size_has_no_area(number):
    body = mwg(["Ada"]).replace('stArea:w="', f'stArea:w="{number}" stArea:old="')
    assert [each.area for each in Xmp(packet(body), "It").regions()] == [None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'<!DOCTYPE x [<!ENTITY a "Ada">]>' + PLAIN.replace(b"Ben", b"&a;"), "entities"),
        (PLAIN[:-30], "not well-formed"),
        (b"<html/>", "not XMP"),
    ],
    ids=["entity", "cut", "html"],
)
def test_a_document_that_is_not_plain_xmp_is_refused(content, cause):
    with pytest.raises(InvalidRequest, match=cause):
        Xmp(content, "It")


def test_a_name_stays_text_and_comes_before_nameless_regions():
    xmp, name = Xmp(packet(mwg(["Ada", ""])), "It"), "<b a='1'>&amp; \"]]>"
    xmp.add(name, Area(0.5, 0.5, 0.1, 0.1), name, SIZE)
    found = [(each.name, each.gallery) for each in Xmp(bytes(xmp), "It").regions()]
    assert found == [("Ada", None), (name, name), ("", None)]


def test_copied_tags_share_one_list_with_other_galleries_and_bring_no_old_guess():
    sidecar, inside, area = Xmp(b"", "It"), Xmp(PLAIN, "It"), Area(0.5, 0.5, 0.1, 0.1)
    sidecar.add("Cy", area, "club", SIZE)
    inside.add("Erased", area, "family", SIZE)
    sidecar.copy_own_tags(inside, SIZE)
    found = [(each.name, each.gallery) for each in sidecar.regions()]
    assert found == [("Zoë", None), ("Ben", None), ("Cy", "club")]
    assert bytes(sidecar).count(b"<mwg-rs:Regions") == 1


def test_edits_of_one_sidecar_at_the_same_time_are_all_kept(tmp_path):
    def add(name):
        area = Area(0.5, 0.5, 0.1, 0.1)
        edit_sidecar(tmp_path / "a.xmp", lambda xmp: xmp.add(name, area, name, SIZE), tmp_path)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, "abcdefgh"))
    assert len(Xmp((tmp_path / "a.xmp").read_bytes(), "It").regions()) == 8


def test_an_area_may_be_in_pixels():
    area = '<mwg-rs:Area stArea:x="260" stArea:y="75" stArea:w="52" stArea:h="60"/><mwg-rs:Area'
    (region,) = Xmp(packet(mwg(["Ada"]).replace("<mwg-rs:Area", area)), "It").regions()
    assert region.area == pytest.approx((0.5, 0.25, 0.1, 0.2))


def test_a_few_dozen_faces_cover_every_look_and_leave_out_mistakes():
    population, random = Population.from_record(SFACE_POPULATION), np.random.default_rng(0)
    looks = random.normal(size=128) + 0.8 * random.normal(size=(11, 128))
    look_of = np.array([0] * 290 + list(range(1, 11)))
    faces = looks[look_of] + 0.15 * random.normal(size=(300, 128))
    tagged = np.vstack([faces, random.normal(size=(3, 128))])
    chosen = varied(tagged, np.arange(303), tagged[:0], population)
    assert len(set(chosen)) == MOST_FACES
    assert max(chosen) < 300
    assert set(look_of[chosen]) == set(range(11))
    assert varied(tagged, np.setdiff1d(range(303), chosen), tagged[chosen], population) == []
