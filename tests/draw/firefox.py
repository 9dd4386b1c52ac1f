"""A headless Firefox, driven through its own Marionette protocol on a port of this machine."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager


@contextmanager
def firefox(profile):
    """Gives a function that sends a command, and returns its answer."""
    (profile / "user.js").write_text('user_pref("marionette.port", 0);\n')  # any free port, which it then writes down
    program = shutil.which("firefox") or shutil.which("firefox-esr")
    arguments = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            for _ in range(600):
                if port.exists() and port.read_text():
                    break
                time.sleep(0.1)
            with (
                socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as link,
                link.makefile("rwb") as file,
            ):

                def send(command, **parameters):
                    message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
                    file.write(b"%d:%s" % (len(message), message))
                    file.flush()
                    _, _, error, answer = _receive(file)
                    assert not error, error
                    return answer.get("value")

                _receive(file)
                send("NewSession")
                yield send
        finally:
            process.terminate()


def _receive(file):
    length = b"".join(iter(lambda: file.read(1) or b":", b":"))
    return json.loads(file.read(int(length)))
