"""A TCP relay on loopback, in a process of its own: stopping that process splits the network."""

import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress


class Relay:
    def __init__(self, target_port):
        # The listener outlives each process, so the port stays ours.
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port = self._listener.getsockname()[1]
        self._start(target_port)

    def split(self, seconds, resets):
        """Nothing passes. Then connections are reset, or what was sent arrives late."""
        self._process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        if resets:
            self.point_at(self._target_port)
        else:
            self._process.send_signal(signal.SIGCONT)

    def point_at(self, target_port):
        self._stop()
        self._start(target_port)

    def close(self):
        self._stop()
        self._listener.close()

    def _start(self, target_port):
        self._target_port, listener = target_port, self._listener.fileno()
        command = [sys.executable, "-I", "-S", __file__, str(listener), str(target_port)]
        self._process = subprocess.Popen(command, pass_fds=[listener])

    def _stop(self):
        self._process.kill()
        self._process.wait()


def _serve(listener, target_port):
    while True:
        threading.Thread(target=_join, args=(listener.accept()[0], target_port)).start()


def _join(near, target_port):
    with suppress(OSError), near, socket.create_connection(("127.0.0.1", target_port)) as far:
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        back = threading.Thread(target=_pass_on, args=(far, near))
        back.start()
        _pass_on(near, far)
        back.join()


def _pass_on(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
