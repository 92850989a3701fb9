"""Debian's Firefox, over WebDriver BiDi. Playwright needs commands that only its own build has."""

import contextlib
import json
import os
import subprocess

from websockets.sync.client import connect

from tests.servers.serving import PATIENCE, wait_until

ENTER = "\ue007"
_PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "media.autoplay.default": 0,
    "media.cubeb.force_mock_context": True,  # there is no sound card
    # It must reach nothing but the test's server.
    "network.proxy.type": 0,
    "network.dns.disabled": True,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


@contextlib.contextmanager
def started_firefox(program, profile):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(
        command, env=os.environ | {"HOME": str(profile), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    ) as process:
        try:
            announcement = profile / "WebDriverBiDiServer.json"
            wait_until(lambda: announcement.exists() and announcement.read_text().rstrip().endswith("}"))
            address = "ws://{ws_host}:{ws_port}/session".format(**json.loads(announcement.read_text()))
            with connect(address, proxy=None, open_timeout=PATIENCE, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.getTree")["contexts"][0]["context"]

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(PATIENCE))
        assert reply["type"] == "success", reply
        return reply["result"]

    def _run(self, script):
        outcome = self._call(
            "script.evaluate", expression=script, target={"context": self._context}, awaitPromise=True
        )
        assert outcome["type"] == "success", outcome
        return outcome["result"]

    def _find(self, selector):
        self.wait_for(f"document.querySelector({selector!r})")
        return {"sharedId": self._run(f"document.querySelector({selector!r})")["sharedId"]}

    def _perform(self, kind, *actions):
        self._call(
            "input.performActions",
            context=self._context,
            actions=[{"type": kind, "id": kind, "actions": actions}],
        )

    def go(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def reload(self):
        self._call("browsingContext.reload", context=self._context, wait="complete")

    def evaluate(self, script):
        return json.loads(self._run(f"JSON.stringify(({script}) ?? null)")["value"])

    def wait_for(self, script):
        wait_until(lambda: self.evaluate(f"Boolean({script})"))

    def click(self, selector):
        origin = {"type": "element", "element": self._find(selector)}
        presses = ({"type": step, "button": 0} for step in ("pointerDown", "pointerUp"))
        self._perform("pointer", {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *presses)

    def type(self, text):
        self._perform("key", *({"type": step, "value": key} for key in text for step in ("keyDown", "keyUp")))

    def choose(self, selector, *paths):
        self._call(
            "input.setFiles", context=self._context, element=self._find(selector), files=list(map(str, paths))
        )
