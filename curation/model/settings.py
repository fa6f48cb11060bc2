"""The keys of a job's `[model]` section."""

import json
import os
import re
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import msgspec

from curation.prompt.spec import Output
from supervisor import ConfigError, Duration, Finding, Settings
from supervisor.shared import InvalidUrl, host_of

Positive = Annotated[int, msgspec.Meta(ge=1)]
Money = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
_RESERVED_PARAMETERS = ("model", "messages", "response_format", "stream")
_ENDPOINT = "/chat/completions"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_RESERVED_HEADERS = ("content-type", "content-length", "transfer-encoding", "host")
# Some gateways take their key in the address.
_KEY_IN_A_QUERY = re.compile(r"(?i)([?&](?:[\w-]*(?:key|token|secret)|code|sig)=)([^&#]+)")


class ModelSettings(Settings, frozen=True, kw_only=True):
    """Which endpoint and model to call, how patiently, and at what price."""

    base_url: str
    name: Annotated[str, msgspec.Meta(pattern=r"\A[^\x00-\x1f]+\Z")]
    api_key_env: str | None = None
    headers_env: dict[str, str] = msgspec.field(default_factory=dict)  # header: variable
    output: Output = "json_schema"
    timeout: Duration | None = None
    max_retries: Annotated[int, msgspec.Meta(ge=0, le=100)] = 1
    max_wait: Duration = Duration(300)
    parameters: dict[str, Any] = msgspec.field(default_factory=dict)
    requests_per_minute: Positive | None = None
    tokens_per_minute: Positive | None = None
    input_price: Money | None = None  # of a million tokens
    output_price: Money | None = None

    def __post_init__(self) -> None:
        # These messages leave the value out: it may be a key that was put in the wrong place.
        if not _is_http_url(self.base_url):
            raise ValueError('base_url is an address such as "http://127.0.0.1:8080/v1"')
        if "@" in urlsplit(self.base_url).netloc:
            raise ValueError("base_url cannot hold a login; name the key's variable in api_key_env")
        if self.api_key_env is not None and not self.api_key_env.isidentifier():
            raise ValueError("api_key_env is the name of an environment variable, not the key")
        self._check_headers()
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("set both input_price and output_price, or neither")
        for name in _RESERVED_PARAMETERS:
            if name in self.parameters:
                hint = "; set output" if name == "response_format" else ""
                raise ValueError(f'parameters cannot set "{name}"{hint}')
        try:
            json.dumps(self.parameters, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ValueError(f"parameters must be JSON values: {error}") from None

    def _check_headers(self) -> None:
        taken = {*_RESERVED_HEADERS, *(["authorization"] if self.api_key_env else [])}
        for header, variable in self.headers_env.items():
            if not _HEADER_NAME.fullmatch(header):
                raise ValueError('headers_env is written as { api-key = "AZURE_OPENAI_KEY" }')
            if header.lower() in taken:
                raise ValueError(f"headers_env cannot set {header}, which is sent already")
            if not variable.isidentifier():
                raise ValueError(f"headers_env.{header} is a variable's name, not its value")
            taken.add(header.lower())

    @property
    def url(self) -> str:
        """The chat-completions endpoint, whether or not `base_url` already ends with it."""
        address = urlsplit(self.base_url)
        path = address.path.rstrip("/").removesuffix(_ENDPOINT) + _ENDPOINT
        return address._replace(path=path).geturl()

    @property
    def shown_url(self) -> str:
        """`url`, without any key in its query."""
        return _KEY_IN_A_QUERY.sub(r"\1***", self.url)

    def key(self) -> str:
        """The API key from the environment, or "" if none is configured. Raises ConfigError."""
        return _from_environment(self.api_key_env, "the API key") if self.api_key_env else ""

    def headers(self) -> dict[str, str]:
        """The headers of `headers_env`, with their values. Raises ConfigError."""
        return {
            header: _from_environment(variable, f"the header {header}")
            for header, variable in self.headers_env.items()
        }

    def require_variables(self) -> None:
        """Raise ConfigError unless the key and the headers can be read from the environment."""
        self.key()
        self.headers()

    def diagnose(self) -> list[Finding]:
        """Whether each variable that the settings name is set."""
        named = {"API key": self.api_key_env} | {
            f"header {h}": v for h, v in self.headers_env.items()
        }
        findings = []
        for name, variable in named.items():
            try:
                if variable:
                    _from_environment(variable, f"the {name}")
                    findings.append(Finding(name, True, f"${variable} is set"))
            except ConfigError as error:
                remedy = "set it where the supervisor starts"
                findings.append(Finding(name, False, str(error), remedy))
        return findings

    def secrets(self) -> list[str]:
        """The values to keep out of logs, messages and rows."""
        variables = [self.api_key_env or "", *self.headers_env.values()]
        values = [os.environ.get(variable, "").strip() for variable in variables]
        values += [value.rpartition(" ")[2] for value in values]  # the token of "Bearer TOKEN"
        for _, value in _KEY_IN_A_QUERY.findall(self.base_url):
            values += [value, unquote(value)]
        return [value for value in dict.fromkeys(values) if value]

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        """The price of these tokens, or None if the prices are not set."""
        if self.input_price is None or self.output_price is None:
            return None
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6


def _from_environment(variable: str, what: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise ConfigError(f"{what} is missing: ${variable} is not set")
    if not (value.isascii() and value.isprintable()):
        raise ConfigError(f"${variable} holds characters that no API key has")
    return value


def _is_http_url(url: str) -> bool:
    try:
        host_of(url)
    except InvalidUrl:
        return False
    return url.isprintable() and " " not in url
