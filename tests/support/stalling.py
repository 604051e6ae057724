"""Callers that stop in the middle of a transfer."""

import socket
from urllib.parse import urlsplit


def start_request(url, request_line, key="", body=b"", **headers):
    """A socket that has sent this much and reads nothing. In header names, `_` stands for `-`."""
    headers = {"Host": "localhost", "Authorization": f"Bearer {key}", **headers}
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
    return send_raw(url, f"{request_line} HTTP/1.1\r\n{''.join(lines)}\r\n".encode() + body)


def send_raw(url, data):
    caller = socket.socket()
    caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    caller.settimeout(60)
    caller.connect(("127.0.0.1", urlsplit(url).port))
    caller.sendall(data)
    return caller
