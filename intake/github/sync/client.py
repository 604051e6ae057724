"""Requests to one API address, which alone is sent the token. gidgethub speaks the protocol."""

import time
from collections.abc import Callable
from contextlib import closing
from http import HTTPStatus
from typing import Any, NamedTuple

import gidgethub
import httpx2
from django.conf import settings
from gidgethub import sansio

from intake.github.arrival import Item
from intake.github.sync.pace import Pace
from intake.github.sync.transport import GuardedTransport
from intake.github.sync.trouble import Away, Declined, Forbidden, Missing, Moved, Trouble, Unusable
from intake.readers.json_values import dig
from intake.readers.text import one_line, shorten
from operations.bodies import MEGABYTE
from workspaces.webhooks.addresses import BadDestination

TIMEOUT_SECONDS = 15.0  # GitHub gives up on a request after 10.
LARGEST_REPLY = 40 * MEGABYTE
MOST_REDIRECTS = 3
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)
BAD_TOKEN = "GitHub does not accept the token: it is mistyped, revoked or expired. Give a new one."


class Answer(NamedTuple):
    data: Any
    etag: str = ""
    next_query: str = ""
    """All that is taken from a `Link` header, so that it cannot lead elsewhere."""
    is_unchanged: bool = False

    def items(self, under: str = "") -> list[Item]:
        listed = dig(self.data, under) if under else self.data
        if not isinstance(listed, list):
            raise Away("The address answered, but not with a list as GitHub does.")
        return [item for item in listed if isinstance(item, dict)]

    def item(self) -> Item:
        if not isinstance(self.data, dict):
            raise Away("The address answered, but not with an object as GitHub does.")
        return self.data


class Client:
    """`before_request` is told whether it will be a write."""

    def __init__(self, api_url: str, token: str, before_request: Callable[[bool], None]) -> None:
        self.pace = Pace()
        self._api_url, self._token, self._before_request = api_url, token, before_request
        self._http = httpx2.Client(
            transport=GuardedTransport(),
            trust_env=False,
            timeout=TIMEOUT_SECONDS,
            headers=sansio.create_headers(f"dibs/{settings.DIBS_VERSION}", oauth_token=token),
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, etag: str = "") -> Answer:
        return self._request("GET", path, None, {"if-none-match": etag} if etag else {})

    def get_following(self, path: str, etag: str = "") -> Answer:
        for _ in range(MOST_REDIRECTS):
            try:
                return self.get(path, etag)
            except Moved as moved:
                if not moved.location.startswith(f"{self._api_url}/"):
                    raise Unusable(
                        "The API redirects to another address, where the token is not sent. "
                        "Check the API's URL."
                    ) from None
                path, etag = moved.location.removeprefix(f"{self._api_url}/"), ""
        raise Away("The API redirects in a circle.")

    def write(self, method: str, path: str, body: Item) -> Item:
        return self._request(method, path, body, {}).item()

    def _request(
        self, method: str, path: str, body: Item | None, headers: dict[str, str]
    ) -> Answer:
        is_write = method != "GET"
        while not self.pace.rest(to_write=is_write):
            self._before_request(False)
        self._before_request(is_write)
        try:
            url = f"{self._api_url}/{path}"
            request = self._http.build_request(method, url, json=body, headers=headers)
            with closing(self._http.send(request, stream=True)) as response:
                content = _content_of(response)
            self.pace.note(response.headers, wrote=is_write)
            return self._answer(response, content)
        except BadDestination as error:
            raise Unusable(f"Dibs may not call the API's address. {error}") from None
        except httpx2.TimeoutException:
            raise Away("GitHub did not answer in time.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            raise Away(f"GitHub cannot be reached: {self._plain(error)}") from None

    def _answer(self, response: httpx2.Response, content: bytes) -> Answer:
        status, headers = response.status_code, response.headers
        if status == HTTPStatus.NOT_MODIFIED:
            return Answer(None, is_unchanged=True)
        if response.has_redirect_location:
            raise Moved(str(response.request.url.join(headers["location"])))
        try:
            data, _, next_url = sansio.decipher_response(status, headers, content)
        except gidgethub.HTTPException as error:
            raise self._trouble(status, headers, self._plain(error)) from None
        except UNREADABLE:
            raise self._trouble(status, headers, "its answer cannot be read") from None
        etag = headers.get("etag", "")
        next_query = httpx2.URL(next_url).query.decode() if next_url else ""
        return Answer(data, etag if etag.isascii() and etag.isprintable() else "", next_query)

    def _trouble(self, status: int, headers: httpx2.Headers, message: str) -> Trouble:
        if status in (403, 429) and (limited := self.pace.refusal(status, headers, message)):
            return limited
        if status == HTTPStatus.UNAUTHORIZED:
            return Unusable(BAD_TOKEN)
        kind = {403: Forbidden, 404: Missing, 410: Missing}.get(status, Declined)
        return (kind if 400 <= status < 500 else Away)(f"GitHub answered {status}: {message}.")

    def _plain(self, error: Exception) -> str:
        text = str(error).replace(self._token, "[hidden]")
        return shorten(one_line(text[:1_000]), 300).rstrip(".")


def _content_of(response: httpx2.Response) -> bytes:
    """The library times each read, and not the whole."""
    deadline, content = time.monotonic() + TIMEOUT_SECONDS, bytearray()
    for block in response.iter_bytes():
        content += block
        if time.monotonic() > deadline or len(content) > LARGEST_REPLY:
            raise Away("GitHub's answer was too slow or too large.")
    return bytes(content)
