import pytest


@pytest.fixture(autouse=True)
def no_real_vendor(monkeypatch):
    """These tests name real hosts. Without `proxied`, a request ends at a closed local port."""
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, "http://127.0.0.1:1")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
