"""One HTTP call through the openai SDK, and what each kind of failure means."""

import json
import logging
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai

from evenhand.errors import RunStopped, caused_by
from evenhand.models.hosted.dispatch import Retry
from evenhand.models.hosted.services import Endpoint

_LONGEST_WAIT = 300
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|credit balance is too low|api usage limit"
    r"|budget.(?:has been )?exceeded|exceeded.budget"
    r"|(?:organization_spend|project_spend|organization_usage)\w*_limit_exceeded"
)
_WRONG_KEY = re.compile(r"invalid_api_key|authentication_error|api.key.(?:not valid|invalid)")
_MODERATED = re.compile(r"content_filter|content_policy|moderation|flagged|prohibited_content")
_PLAIN_HEADERS = ("host", "accept", "accept-encoding", "connection", "user-agent", "content-type",
                  "content-length")  # fmt: skip
_LOGGERS = ("httpx2", "httpcore2.connection", "httpcore2.http11", "openai._base_client")
_calling = threading.local()


class Rejected(Exception):
    """The service will not take this request, however often it is sent."""

    def __init__(self, message: str, is_moderation: bool = False) -> None:
        super().__init__(message)
        self.is_moderation = is_moderation


def _is_not_ours(_: logging.LogRecord) -> bool:
    """The libraries log whole addresses, which can hold a key."""
    return not getattr(_calling, "now", False)


for _name in _LOGGERS:
    logging.getLogger(_name).addFilter(_is_not_ours)


@contextmanager
def unlogged() -> Iterator[None]:
    _calling.now = True
    try:
        yield
    finally:
        _calling.now = False


class Client:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint, self._timeout = endpoint, timeout
        self._tls = httpx2.create_ssl_context()
        self._idle: list[openai.OpenAI] = []
        """One for each call at a time, since a shared pool checks every connection on each call."""
        self._has_connected = False

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """The answer, which holds a choice. Raises Retry, Rejected or RunStopped."""
        try:
            sdk = self._idle.pop()
        except IndexError:
            sdk = self._new_sdk()
        try:
            with unlogged():
                response = self._send(sdk, path, body)
        finally:
            self._idle.append(sdk)
        if isinstance(response, Exception):
            raise response
        return self._envelope(response)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _send(
        self, sdk: openai.OpenAI, path: str, body: dict[str, Any]
    ) -> httpx2.Response | Exception:
        """A failure is returned, so that no library's error, with its address, is chained to it."""
        try:
            content = json.dumps(body).encode()
            response = sdk.post(
                path, cast_to=httpx2.Response, content=content, stream="stream" in body
            )
        except openai.APIStatusError as error:
            response = error.response
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            return self._no_answer(error)
        self._has_connected = True
        return response

    def _envelope(self, response: httpx2.Response) -> dict[str, Any]:
        fields, choice = self._parsed(response, response.text)
        if not choice or choice.get("finish_reason") == "error":
            raise Retry("the service's answer holds no reply")
        return fields

    def _parsed(
        self, response: httpx2.Response, text: str
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """An answer's fields and its first choice, unless it tells of a failure."""
        try:
            content = json.loads(text.removeprefix("\ufeff"))
        except ValueError:
            content = None
        if isinstance(content, list) and content:  # As Gemini's errors come.
            content = content[0]
        fields = content if isinstance(content, dict) else {}
        choices = fields.get("choices")
        first = choices[0] if isinstance(choices, list) and choices else None
        choice = first if isinstance(first, dict) else {}
        error = fields.get("error") or choice.get("error")
        if error or response.status_code != 200:
            raise self._failure(response, error or fields or text)
        return fields, choice

    def _new_sdk(self, *hooks: Callable[[httpx2.Request], None]) -> openai.OpenAI:
        endpoint, url = self._endpoint, self._endpoint.url
        return openai.OpenAI(
            api_key="none",
            base_url=f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}",
            default_query=dict(parse_qsl(url.query, keep_blank_values=True)),
            max_retries=0,
            timeout=httpx2.Timeout(self._timeout, connect=min(self._timeout, 15)),
            http_client=httpx2.Client(
                verify=self._tls,
                follow_redirects=False,
                event_hooks={"request": [lambda request: _sign(request, endpoint), *hooks]},
            ),
        )

    def _no_answer(self, error: Exception) -> Exception:
        server = self._endpoint.server
        if caused_by(error, ssl.SSLCertVerificationError):
            return RunStopped(f"The certificate of {server} is not trusted. See SSL_CERT_FILE.")
        if caused_by(error, httpx2.ConnectError, httpx2.ConnectTimeout):
            if not self._has_connected:
                return RunStopped(f"Cannot reach {server}. Check the address and the network.")
            return Retry("the service cannot be reached")
        self._has_connected = True
        if caused_by(error, httpx2.TimeoutException):
            return Retry(f"no answer came within --timeout ({self._timeout:g} s)")
        return Retry("the connection was dropped")

    def _failure(self, response: httpx2.Response, error: Any) -> Exception:
        endpoint, status = self._endpoint, response.status_code
        fields = error if isinstance(error, dict) else {"message": error}
        if status == 200:  # The body then holds the real status.
            status = int(code) if re.fullmatch(r"\d{3}", code := str(fields.get("code"))) else 500
        signs = json.dumps(error).lower()
        said = endpoint.without_secrets(str(fields.get("message") or fields.get("detail") or error))
        message = f"the service answered {status}: {' '.join(said.split())[:200].rstrip('.')}"
        if status == 402 or _NO_CREDIT.search(signs):
            return RunStopped(f"The account at {endpoint.server} has no credit or budget left.")
        if status in (400, 403) and _MODERATED.search(signs):
            return Rejected(message, is_moderation=True)
        if status == 401 or _WRONG_KEY.search(signs):  # Its own message quotes part of the key.
            return RunStopped(f"{endpoint.server} does not accept the key. {_key_advice(endpoint)}")
        if status == 403:
            return RunStopped(f"Access is denied; {message}. {_key_advice(endpoint)}")
        if status in (404, 405) or 300 <= status < 400:
            return RunStopped(
                f"{endpoint.server} has no such model or path; {message}. Check the model's name, "
                "and the base URL, which usually ends in /v1."
            )
        if status in (408, 409, 429) or (status >= 500 and status != 501):
            if (wait := _asked_wait(response.headers)) > _LONGEST_WAIT:
                return RunStopped(f"{endpoint.server} asks for a wait of {wait / 60:.0f} minutes.")
            return Retry(message, is_rate_limit=status in (429, 529), wait=wait)
        return Rejected(message)


def _sign(request: httpx2.Request, endpoint: Endpoint) -> None:
    """The SDK adds headers from OPENAI_* variables, which are for that key's service alone."""
    if endpoint.key_variable != "OPENAI_API_KEY":
        for name in [name for name in request.headers if name not in _PLAIN_HEADERS]:
            del request.headers[name]
    request.headers.pop("authorization", None)
    request.headers["content-type"] = "application/json"
    if endpoint.authorization:
        request.headers["authorization"] = endpoint.authorization


def _key_advice(endpoint: Endpoint) -> str:
    if endpoint.key:
        return f"Check {endpoint.key_variable}."
    return "Name the variable that holds its key with --api-key-env."


def _asked_wait(headers: httpx2.Headers) -> float:
    for name, unit in (("retry-after-ms", 1e-3), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    try:
        return max(
            parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0
        )
    except ValueError:
        return 0
