import pytest

from facespace.vision import Frame
from facespace.vision.images.portraits import portrait_of
from tests.support.films import frame
from tests.support.photos import encoded


@pytest.mark.parametrize(("degrees", "zoom"), [(0, 1), (0, 3), (90, 1), (270, 1)])
def test_a_portrait_says_where_its_face_is(embeddings, degrees, zoom):
    photo = frame((0, 4, 0)).resize((480 * zoom, 240 * zoom)).rotate(degrees, expand=True)
    (face,) = embeddings.read(encoded(photo)).faces
    portrait = portrait_of(Frame(photo), face, [face.box])
    (found,) = embeddings.read(portrait.content).faces
    assert abs(found.quality.roll) < 20
    assert found.box.overlap(portrait.box) > 0.8
