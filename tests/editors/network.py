"""An office network on loopback: Dibs is behind a proxy, with a private CA's certificate."""

import select
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

from tests.support.services import free_port

# This is loopback, but not spelt in a way for which programs go round their proxy.
HOST = "127.1"


class Proxy(ThreadingTCPServer):
    """Leads to one server, at `dibs_url`, and refuses every other address."""

    daemon_threads = True

    def __init__(self, folder, server_url):
        super().__init__(("127.0.0.1", 0), Tunnel)
        self.server_port = urlsplit(server_url).port
        self.dibs_url = f"https://{HOST}:{free_port()}"
        self.certificate, key = folder / "office.pem", folder / "office.key"
        request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        names = f"-subj /CN=Office -addext subjectAltName=DNS:{HOST}"
        command = [*f"{request} {names}".split(), "-keyout", key, "-out", self.certificate]
        subprocess.run(command, check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(self.certificate, key)
        url = f"http://127.0.0.1:{self.server_address[1]}"
        self.env = {"https_proxy": url, "http_proxy": url, "no_proxy": "127.0.0.1,localhost"}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Tunnel(StreamRequestHandler):
    def handle(self):
        proxy = self.server
        with suppress(OSError):
            wanted = self.rfile.readline().decode().split()[:2]
            while self.rfile.readline().strip():
                pass
            if wanted != ["CONNECT", urlsplit(proxy.dibs_url).netloc]:
                self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
                return
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with (
                proxy.tls.wrap_socket(self.connection, server_side=True) as caller,
                socket.create_connection(("127.0.0.1", proxy.server_port)) as server,
            ):
                _relay(caller, server)


def _relay(one, other):
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(1 << 16)):
                return
            (other if source is one else one).sendall(data)
