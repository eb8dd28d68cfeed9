"""HTTP requests to an OpenAI-compatible server: its key, time limits and retries."""

import os
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from listcount.errors import Broken, one_line
from listcount.secrets import public_url, without_secrets

T = TypeVar("T")
TRIES = 7  # with the pauses between them, about half a minute
MOST_TIMEOUTS = 3
LONGEST_PAUSE = 60  # seconds, whatever the server asks for


class RequestFailed(OSError):
    """No reply came, which is not a wrong answer."""


class Refused(RequestFailed):
    """The server does not take this request: a setting, the budget or the prompt."""


class Outage(RequestFailed):
    """A failure that may pass."""

    def __init__(self, message: str, pause: float | None = None, timed_out: bool = False) -> None:
        super().__init__(message)
        self.pause, self.timed_out = pause, timed_out


def key_for(endpoint: str) -> str:
    """OpenAI's key goes only where OpenAI's own client would send it."""
    trusted = ["https://api.openai.com", os.environ.get("OPENAI_BASE_URL", "").strip()]
    openai = urlsplit(endpoint.lower())[:2] in [urlsplit(url.lower())[:2] for url in trusted]
    for name in ("LISTCOUNT_API_KEY", *["OPENAI_API_KEY"] * openai):
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise Broken(f"{name} holds a character that no request header can.")
            return key
    return ""


class Client:
    def __init__(self, endpoint: str, tries: int = TRIES) -> None:
        self.endpoint, self.tries, self.where = endpoint, tries, f"the server at {public_url(endpoint)}"
        key = key_for(endpoint)
        self.http = httpx2.Client(headers={"Authorization": f"Bearer {key}"} if key else {}, follow_redirects=True)

    def retried(self, request: Callable[[float], T], seconds: float) -> T:
        """Calls `request` with a time limit, which doubles whenever it is reached, until it has no Outage."""
        timeouts = 0

        def stop(state: RetryCallState) -> bool:
            nonlocal timeouts
            timeouts += _outage(state).timed_out
            return state.attempt_number >= self.tries or timeouts >= MOST_TIMEOUTS

        def wait(state: RetryCallState) -> float:
            asked = _outage(state).pause
            return wait_exponential(0.5, max=8)(state) if asked is None else min(asked, LONGEST_PAUSE)

        retrying = Retrying(retry=retry_if_exception_type(Outage), stop=stop, wait=wait, reraise=True)
        return retrying(lambda: request(seconds * 2**timeouts))

    def send(self, path: str, body: dict[str, Any] | None, seconds: float) -> Any:
        """One request: a POST of the body, or a GET."""
        try:
            response = self.http.request(
                "POST" if body else "GET", f"{self.endpoint}/{path}", json=body, timeout=seconds
            )
        except httpx2.ReadTimeout:
            raise Outage(f"{self.where} gave no reply within {seconds:.0f} seconds.", timed_out=True) from None
        except httpx2.HTTPError:
            raise Outage(f"{self.where} does not answer.") from None
        status = response.status_code
        if status in (401, 403):
            raise RequestFailed(f"{self.where} refused the key (HTTP {status}). Set LISTCOUNT_API_KEY.")
        if status != 200:
            said = f"{self.where} gave no reply to read (HTTP {status}): {one_line(self.public(response.text))}"
            if status >= 500 or status in (408, 409, 429):
                raise Outage(said, _pause(response.headers))
            if status in (400, 413, 422):
                raise Refused(said)
            raise RequestFailed(f"{said}. Check the model's name, and that the URL ends in /v1.")
        try:
            return response.json()
        except (ValueError, RecursionError):
            raise Outage(f"{self.where} gave a reply that is not JSON.", _pause(response.headers)) from None

    def public(self, text: str) -> str:
        """A server's words, fit to be stored: without our credentials, or half of a surrogate pair."""
        return without_secrets(text, self.endpoint).encode(errors="replace").decode()


def _outage(state: RetryCallState) -> Outage:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, Outage)
    return error


def _pause(headers: httpx2.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if (value := headers.get(name, "")).isdecimal():
            return int(value[:9]) * unit
    return None
