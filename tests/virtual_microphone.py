"""A private PulseAudio server whose default source records what is played into it."""

import os
import subprocess
import time


class VirtualMicrophone:
    def __init__(self, folder):
        self._socket = f"{folder}/socket"
        private = ("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "PULSE_STATE_PATH")
        self.env = dict.fromkeys(private, folder) | {"PULSE_SERVER": f"unix:{self._socket}"}
        self.env["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"

    def __enter__(self):
        self.plug_in()
        return self

    def __exit__(self, *_):
        self.unplug()

    def plug_in(self):
        modules = [
            f"--load=module-native-protocol-unix socket={self._socket} auth-anonymous=1",
            "--load=module-null-sink sink_name=room rate=48000 norewinds=1",
        ]
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", *modules]
        self._server = subprocess.Popen(command, env=os.environ | self.env, stderr=subprocess.DEVNULL)
        while self._run("pactl", "set-default-source", "room.monitor").returncode:
            assert self._server.poll() is None, "PulseAudio did not start"
            time.sleep(0.1)

    def unplug(self):
        self._server.terminate()
        self._server.wait()

    def wait_until_recorded(self):
        deadline = time.monotonic() + 60
        while not self.is_recorded():
            assert time.monotonic() < deadline, "nothing opened the microphone"
            time.sleep(0.1)

    def is_recorded(self):
        """PortAudio opens each device for a moment when it starts, so this looks twice."""
        first = self._run("pactl", "list", "short", "source-outputs").stdout
        time.sleep(0.3)
        return bool(first) and first == self._run("pactl", "list", "short", "source-outputs").stdout

    def play(self, path):
        self._run("paplay", str(path)).check_returncode()

    def _run(self, *command):
        return subprocess.run(command, env=os.environ | self.env, capture_output=True)
