from playwright.sync_api import expect

from tests.cameras.test_health import write


def test_cameras_show_their_state_and_advice_and_can_be_forgotten(tab, server, gallery):
    name = "<b>front `door`/1"
    tab.open(gallery.name, "cameras")
    tab.sees("No cameras yet")
    write(server, gallery, name, age=-600, face_size=30)
    row = tab.page.get_by_role("listitem").filter(has_text=name)
    expect(row).to_contain_text("Up")
    expect(row).to_contain_text("2001")
    expect(row).to_contain_text("usually 30 pixels wide")
    tab.sees(f"{name}: Faces are about 30 pixels wide")

    write(server, gallery, name, "down", age=-600, face_size=90, detail="It sends no pictures.")
    expect(row).to_contain_text("Down")
    expect(row).to_contain_text("It sends no pictures.")
    expect(tab.page.get_by_text("Faces are about")).to_have_count(0)
    tab.click(f"Forget {name}")
    tab.sees("No cameras yet")
