"""Single HTTP requests, each on a connection of its own, with redirects left unfollowed."""

from http.client import HTTPConnection
from urllib.parse import urlsplit


def fetch(url, path, key="", method="GET", body=None, **headers):
    """The response, with its body in `text`. In header names, `_` stands for `-`."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
    try:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response
    finally:
        connection.close()
