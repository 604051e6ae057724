"""The system's Firefox, over its own Marionette protocol: Playwright drives only newer builds."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from tests.support.services import eventually

PATIENCE_SECONDS = 60
ENTER = "\ue007"


class Firefox:
    def __init__(self, stream):
        self.stream = stream
        self._read()  # its greeting
        self.send("NewSession", timeouts={"implicit": PATIENCE_SECONDS * 500})

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._read()
        assert error is None, f"{command} {parameters}: {error['message']}"
        return result

    def go(self, url):
        self.send("Navigate", url=url)

    def find(self, xpath):
        """Waits until it is there."""
        (element,) = self.send("FindElement", using="xpath", value=xpath)["value"].values()
        return element

    def click(self, xpath):
        self.send("ElementClick", id=self.find(xpath))

    def type(self, name, text):
        self.send("ElementSendKeys", id=self.find(f"//*[@name='{name}']"), text=text)

    def _read(self):
        length = b""
        while (digit := self.stream.read(1)) != b":":
            assert digit, "Firefox has gone"
            length += digit
        return json.loads(self.stream.read(int(length)))


@contextmanager
def started(program, profile):
    with ExitStack() as stack:
        nowhere = stack.enter_context(socket.socket())
        nowhere.bind(("127.0.0.1", 0))
        lines = [
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in _preferences(proxy_port=nowhere.getsockname()[1]).items()
        ]
        (profile / "user.js").write_text("".join(lines))
        process = subprocess.Popen(
            [program, "--headless", "--marionette", "--no-remote", "--profile", profile],
            env={**os.environ, "HOME": str(profile), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
        )
        stack.callback(process.wait)
        stack.callback(process.kill)
        port_file = profile / "MarionetteActivePort"
        port = eventually(lambda: port_file.exists() and port_file.read_text(), what="Firefox")
        link = socket.create_connection(("127.0.0.1", int(port)), PATIENCE_SECONDS)
        stack.enter_context(link)
        yield Firefox(stack.enter_context(link.makefile("rwb")))


def _preferences(proxy_port):
    """No name is looked up, and all but loopback goes to a proxy that takes no call."""
    return {
        "marionette.port": 0,
        "network.dns.disabled": True,
        "network.trr.mode": 5,
        "network.proxy.type": 1,
        "network.proxy.http": "127.0.0.1",
        "network.proxy.http_port": proxy_port,
        "network.proxy.ssl": "127.0.0.1",
        "network.proxy.ssl_port": proxy_port,
        "network.proxy.failover_direct": False,
        "network.proxy.allow_bypass": False,
    }
