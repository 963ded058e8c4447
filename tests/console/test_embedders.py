import pytest

from tests.support.api import Gallery, ok
from tests.support.photos import face, faces
from tests.support.server import Server, eventually


@pytest.mark.parametrize("ends_while_the_page_loads", [False, True])
def test_the_settings_switch_the_embedder(new_tab, wide, tmp_path, ends_while_the_page_loads):
    server = Server(tmp_path / "data")
    server.run_json("restore", wide.backup)
    with server:
        gallery = Gallery.create(server.client)
        gallery.add("Ada", *faces(0))
        tab = new_tab(server.url)
        tab.open(gallery.name, "settings")
        tab.sees("compared by the network sface")

        def once_switched(route):
            eventually(lambda: ok(gallery.request("GET"))["embedder"] == "wide")
            route.continue_()

        if ends_while_the_page_loads:
            tab.page.route("**/v1/embedders", once_switched)
        tab.page.get_by_role("radio", name="wide").check()
        tab.click("Switch")
        tab.sees("Faces are now compared by wide")
        tab.sees("compared by the network wide")
        assert gallery.who(face(0, 4)) == "Ada"
