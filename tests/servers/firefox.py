"""Debian's Firefox for Playwright, over WebDriver BiDi.

Playwright sets the colour scheme with a command that this Firefox lacks. So it starts this file in Firefox's
place, which passes on all other commands.
"""

import json
import os
import shlex
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

_LACKING = "emulation.setMediaFeaturesOverride"
_READY = "WebDriver BiDi listening on "
_PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "media.autoplay.default": 0,
    "media.cubeb.force_mock_context": True,  # there is no sound card
    "dom.events.testing.asyncClipboard": True,
    # It must reach nothing but the test's server.
    "network.proxy.type": 0,
    "network.dns.disabled": True,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


def launch_firefox(playwright, program, folder):
    starter = folder / "firefox"
    starter.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-P", __file__, program])} "$@"\n')
    starter.chmod(0o700)
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=starter,
        firefox_user_prefs=_PREFERENCES,
        env=os.environ | {"HOME": str(folder), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
    )


def _relay(address, playwright):
    def pass_answers():
        with suppress(ConnectionClosed):
            for answer in firefox:
                playwright.send(answer)

    with connect(f"{address}/session", proxy=None, max_size=None, ping_interval=None) as firefox:
        threading.Thread(target=pass_answers, daemon=True).start()
        for text in playwright:
            if (command := json.loads(text))["method"] == _LACKING:
                playwright.send(json.dumps({"type": "success", "id": command["id"], "result": {}}))
            else:
                firefox.send(text)


def _main():
    with subprocess.Popen(sys.argv[1:], stderr=subprocess.PIPE, text=True, errors="replace") as process:
        for line in process.stderr:
            if line.startswith(_READY):
                relay = partial(_relay, line.removeprefix(_READY).strip())
                server = serve(relay, "127.0.0.1", 0, max_size=None, ping_interval=None)
                threading.Thread(target=server.serve_forever, daemon=True).start()
                print(f"{_READY}ws://127.0.0.1:{server.socket.getsockname()[1]}", flush=True)


if __name__ == "__main__":
    _main()
