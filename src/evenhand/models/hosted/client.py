"""One HTTP call through the openai SDK, and what each kind of failure means."""

import json
import logging
import re
import ssl
import threading
import time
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


class Client:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint, self._timeout = endpoint, timeout
        self._tls = httpx2.create_ssl_context()
        self._idle: list[openai.OpenAI] = []
        """One for each call at a time, since a shared pool checks every connection on each call."""
        self._has_connected = False

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """The answer, which holds a choice. Raises Retry, Rejected or RunStopped."""
        response = self._send(path, body)
        if isinstance(response, Exception):
            raise response
        self._has_connected = True
        try:
            content = response.json()
        except ValueError:
            content = None
        if isinstance(content, list) and content:  # As Gemini's errors come.
            content = content[0]
        fields = content if isinstance(content, dict) else {}
        choices = fields.get("choices")
        first = choices[0] if isinstance(choices, list) and choices else None
        error = fields.get("error") or (first.get("error") if isinstance(first, dict) else None)
        if response.status_code == 200 and not error:
            if isinstance(first, dict) and first.get("finish_reason") != "error":
                return fields
            raise Retry("the service's answer holds no reply")
        raise self._failure(response, error or fields or response.text)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _send(self, path: str, body: dict[str, Any]) -> httpx2.Response | Exception:
        """A failure is returned, so that no library's error, with its address, is chained to it."""
        try:
            sdk = self._idle.pop()
        except IndexError:
            sdk = self._new_sdk()
        _calling.now = True
        try:
            content = json.dumps(body).encode()
            return sdk.post(path, cast_to=httpx2.Response, content=content)
        except openai.APIStatusError as error:
            return error.response
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            return self._no_answer(error)
        finally:
            _calling.now = False
            self._idle.append(sdk)

    def _new_sdk(self) -> openai.OpenAI:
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
                event_hooks={"request": [lambda request: _sign(request, endpoint)]},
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
