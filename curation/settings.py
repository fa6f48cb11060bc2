"""The keys of a `curate` job."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec

from supervisor import ConfigError, Duration, JobSettings, Settings

MAX_BATCH_SIZE = 1000
Positive = Annotated[int, msgspec.Meta(ge=1)]
Money = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
_OUR_PARAMETERS = ("model", "messages", "response_format", "stream")
_ENDPOINT = "/chat/completions"


class ModelSettings(Settings, frozen=True, kw_only=True):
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
        address = urlsplit(self.base_url)
        usable = re.fullmatch("[!-~]+", self.base_url) and address.hostname and address.port != 0
        if address.scheme not in ("http", "https") or not usable:
            raise ValueError('base_url is an address such as "http://127.0.0.1:8080/v1"')
        if "@" in address.netloc:
            raise ValueError("base_url cannot hold a login; name the key's variable in api_key_env")
        if self.api_key_env is not None and not self.api_key_env.isidentifier():
            raise ValueError("api_key_env is the name of an environment variable, not the key")
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("set both input_price and output_price, or neither")
        for name in _OUR_PARAMETERS:
            if name in self.parameters:
                raise ValueError(f'parameters cannot set "{name}"')
        try:
            json.dumps(self.parameters, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ValueError(f"parameters must be JSON values: {error}") from None

    @property
    def url(self) -> str:
        address = urlsplit(self.base_url)
        path = address.path.rstrip("/").removesuffix(_ENDPOINT) + _ENDPOINT
        return address._replace(path=path).geturl()

    def key(self) -> str:
        if self.api_key_env is None:
            return ""
        key = os.environ.get(self.api_key_env, "").strip()
        if not key:
            raise ConfigError(f"the API key is missing: ${self.api_key_env} is not set")
        if not (key.isascii() and key.isprintable()):
            raise ConfigError(f"${self.api_key_env} holds characters that no API key has")
        return key

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6


class CurateSettings(JobSettings, frozen=True, kw_only=True):
    model: ModelSettings
    batch_size: Annotated[int, msgspec.Meta(ge=1, le=MAX_BATCH_SIZE)] = 40
    concurrency: Positive = 4
    batches_per_child: Positive = 1
    prompt: Path | None = None
    schema: Path | None = None
    rows_per_run: Positive = 50_000
    tokens_per_run: Positive | None = None
    cost_per_run: Annotated[float, msgspec.Meta(gt=0)] | None = None

    def __post_init__(self) -> None:
        if self.cost_per_run and self.model.input_price is None:
            raise ValueError("cost_per_run needs the model's input_price and output_price")
