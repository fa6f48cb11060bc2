"""Runs in a child: one webhook or ping."""

from typing import Any

import requests

from supervisor.errors import StepclockError


def deliver(url: str, body: dict[str, Any] | None, timeout: float) -> None:
    try:
        method = "GET" if body is None else "POST"
        with requests.request(method, url, json=body, timeout=timeout, stream=True) as response:
            if not response.ok:
                raise StepclockError(f"HTTP {response.status_code}")
    except requests.RequestException as error:
        # Its message would quote the address, which is the secret.
        raise StepclockError(type(error).__name__) from None
