"""Debian's Firefox, driven through WebDriver BiDi. Playwright needs commands that it lacks."""

import itertools
import json
import shutil
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.server import eventually

FIREFOX = shutil.which("firefox-esr")
_PREFERENCES = {
    # Cut off from every host that has a name.
    "network.proxy.type": 0,
    "network.dns.disabled": True,
    # A camera that shows plain colours, and needs no permission.
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    # Fewer processes start sooner.
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
# The limit only ends a hang; it measures nothing.
_PATIENCE_SECONDS = 120
_FIND = """(selector, text) => {
    const front = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
    const found = [...front.querySelectorAll(selector)].find((each) =>
        each.textContent.includes(text) && !each.closest("[aria-busy=true]"));
    found?.scrollIntoView({ block: "center" });
    return found;
}"""


@contextmanager
def firefox(profile):
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen([*command, "about:blank"]) as process:
        try:
            file = profile / "WebDriverBiDiServer.json"
            address = json.loads(eventually(lambda: file.exists() and file.read_text()))
            with connect(f"ws://127.0.0.1:{address['ws_port']}/session", proxy=None) as socket:
                yield Window(socket)
        finally:
            process.terminate()


class Window:
    """Acts with real clicks and keys. `faults` gathers the errors that pages log."""

    def __init__(self, socket):
        self._socket, self._ids, self.faults = socket, itertools.count(), []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.getTree")["contexts"][0]["context"]

    def _send(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(_PATIENCE_SECONDS))).get("id") != number:
            if message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def call(self, function, *texts):
        outcome = self._send(
            "script.callFunction",
            functionDeclaration=function,
            arguments=[{"type": "string", "value": text} for text in texts],
            target={"context": self._context},
            awaitPromise=True,
        )
        assert outcome["type"] == "success", outcome
        return outcome["result"]

    def open(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def sees(self, text, selector="*"):
        """The first element with that text, in the dialog if one is open."""
        found = eventually(lambda: self.call(_FIND, selector, text).get("sharedId"))
        return {"sharedId": found}

    def _act(self, kind, *actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def click(self, text, selector="button, a"):
        origin = {"type": "element", "element": self.sees(text, selector)}
        self._act(
            "pointer",
            {"type": "pointerMove", "x": 0, "y": 0, "origin": origin},
            *({"type": step, "button": 0} for step in ("pointerDown", "pointerUp")),
        )

    def fill(self, label, text):
        self.click(label, "label")
        self.call("() => document.activeElement.select()")
        self._act("key", *({"type": s, "value": key} for key in text for s in ("keyDown", "keyUp")))

    def choose(self, selector, path):
        element = self.sees("", f"input[type=file]{selector}")
        self._send("input.setFiles", context=self._context, element=element, files=[str(path)])
