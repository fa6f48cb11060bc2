"""The keys of a job's `[model]` section."""

import json
import os
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec

from supervisor import ConfigError, Duration, Settings
from supervisor.shared import InvalidUrl, host_of

Positive = Annotated[int, msgspec.Meta(ge=1)]
Money = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
_RESERVED_PARAMETERS = ("model", "messages", "response_format", "stream")
_ENDPOINT = "/chat/completions"


class ModelSettings(Settings, frozen=True, kw_only=True):
    """Which endpoint and model to call, how patiently, and at what price."""

    base_url: str
    name: Annotated[str, msgspec.Meta(pattern=r"\A[^\x00-\x1f]+\Z")]
    api_key_env: str | None = None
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
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("set both input_price and output_price, or neither")
        for name in _RESERVED_PARAMETERS:
            if name in self.parameters:
                raise ValueError(f'parameters cannot set "{name}"')
        try:
            json.dumps(self.parameters, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ValueError(f"parameters must be JSON values: {error}") from None

    @property
    def url(self) -> str:
        """The chat-completions endpoint, whether or not `base_url` already ends with it."""
        address = urlsplit(self.base_url)
        path = address.path.rstrip("/").removesuffix(_ENDPOINT) + _ENDPOINT
        return address._replace(path=path).geturl()

    def key(self) -> str:
        """The API key from the environment, or "" if none is configured. Raises ConfigError."""
        if self.api_key_env is None:
            return ""
        key = os.environ.get(self.api_key_env, "").strip()
        if not key:
            raise ConfigError(f"the API key is missing: ${self.api_key_env} is not set")
        if not (key.isascii() and key.isprintable()):
            raise ConfigError(f"${self.api_key_env} holds characters that no API key has")
        return key

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        """The price of these tokens, or None if the prices are not set."""
        if self.input_price is None or self.output_price is None:
            return None
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6


def _is_http_url(url: str) -> bool:
    try:
        host_of(url)
    except InvalidUrl:
        return False
    return url.isprintable() and " " not in url
