import pytest

from tests.matching.faces import read_faces, read_folder
from tests.matching.sets import lfw_files
from tests.matching.synthetic import Crowd
from tests.support.assets import faces_dir


@pytest.fixture
def crowd():
    return Crowd()


@pytest.fixture(scope="session")
def orl():
    return read_folder(faces_dir())


@pytest.fixture(scope="session")
def orl_pixels():
    return read_folder(faces_dir(), "pixels")


@pytest.fixture(scope="session")
def lfw():
    """160 people with four photos and 600 with one, none of whom took part in fitting."""
    _, others = lfw_files()
    members = [files[:4] for files in others if len(files) >= 4][:160]
    return read_faces(members + [files for files in others if len(files) == 1][:600])
