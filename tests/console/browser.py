"""Chromium, cut off from every host but the one under test, and a tab that notes its faults."""

import re
import shutil
from contextlib import contextmanager
from urllib.parse import quote

from playwright.sync_api import expect, sync_playwright

from tests.support.server import ADMIN_KEY

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# Another name for the loopback address, which browsers don't count as secure.
INSECURE_HOST = "facespace.test"
PHONE = {"width": 360, "height": 740}
# The limit only ends a hang; it measures nothing.
_PATIENCE_MS = 20_000
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=_PATIENCE_MS)


@contextmanager
def chromium(*flags):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*_FLAGS, *flags])


class Tab:
    """`faults` gathers errors, and requests that go elsewhere or carry the key in their address."""

    def __init__(self, browser, url, **options):
        self.url, self.faults, self.expected_statuses = url, [], set()
        self.page = browser.new_page(**options)
        self.page.set_default_timeout(_PATIENCE_MS)
        self.page.on("console", self._on_message)
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("dialog", self._on_alert)
        self.page.on("request", self._on_request)

    def _on_message(self, message):
        refused = re.match(r"Failed to load resource: .*?(\d{3}|net::\w+)", message.text)
        if message.type == "error" and not (refused and refused[1] in self.expected_statuses):
            self.faults.append(f"{message.text} {message.location['url']}")

    def _on_alert(self, alert):
        self.faults.append(f"{alert.type}: {alert.message}")
        alert.dismiss()

    def _on_request(self, request):
        is_local = request.url.startswith((f"{self.url}/", "blob:", "data:"))
        if not is_local or ADMIN_KEY in request.url:
            self.faults.append(request.url)

    def expect_refusals(self, *statuses):
        """Chromium logs each refusal as an error, however well the page deals with it."""
        self.expected_statuses.update(map(str, statuses))

    def open(self, *place, key=ADMIN_KEY):
        self.page.goto(f"{self.url}/#/" + "/".join(quote(part, safe="") for part in place))
        self.sign_in(key)
        expect(self.button("Sign out")).to_be_visible()

    def sign_in(self, key):
        self.fill("API key", key)
        self.click("Sign in")

    def go(self, section):
        link = self.page.get_by_role("navigation").get_by_role("link", name=section)
        link.click()
        expect(link).to_have_attribute("aria-current", "page")

    @property
    def front(self):
        """The dialog if one is open, and otherwise the page."""
        return self.page.locator("dialog[open], body:not(:has(dialog[open]))")

    def button(self, name):
        return self.front.get_by_role("button", name=name, exact=True).first

    def click(self, name):
        self.button(name).click()

    def follow(self, name):
        self.page.get_by_role("main").get_by_role("link", name=name).first.click()

    def fill(self, label, text):
        self.front.get_by_label(label, exact=True).fill(text)

    def choose_newcomer(self, name):
        self.fill("Name", name)
        self.page.get_by_role("radio", name="A new person").check()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def heading(self, text):
        expect(self.page.get_by_role("heading", name=text, exact=True)).to_be_visible()

    def choose(self, button, files):
        """`files` is a folder, or maps names to contents."""
        if isinstance(files, dict):
            files = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
        with self.page.expect_file_chooser() as opened:
            self.click(button)
        opened.value.set_files(files)

    def drop(self, *paths):
        """As from a file manager, folders included."""
        session = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            session.send(
                "Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data}
            )

    def identify(self, photo, name="photo.png"):
        self.choose("Choose a photo", {name: photo})

    def hold(self, pattern):
        """Requests that match wait in the list that this returns, until the test continues them."""
        held = []
        self.page.route(pattern, lambda route: held.append(route))
        return held

    def until(self, check):
        """Playwright calls route handlers only while it waits, so `eventually` won't do."""
        for _ in range(_PATIENCE_MS // 50):
            if check():
                return
            self.page.wait_for_timeout(50)
        raise AssertionError("It never happened.")

    def tally(self, enrolled=0, duplicate=0, refused=0):
        self.heading("Finished")
        figures = [str(enrolled), str(duplicate), str(refused)]
        expect(self.page.locator(".tally strong")).to_have_text(figures)
