"""Finds the passwords in URLs, so that they can be kept out of logs, messages and rows."""

import os
import re

# In running text a URL ends at white space, and its login at the last "@" before the path.
_LOGIN = re.compile(r"(?<=://)[^\s/?#]*@")
_PASSWORD = re.compile(r"(://[^\s/:@]*:)[^\s/]+@")
_PASSWORD_PARAMETER = re.compile(r"[?&](?:ssl)?password=([^&]+)")


def mask_passwords(text: str) -> str:
    """Replace the password of every URL in `text` with `***`."""
    return _PASSWORD.sub(r"\1***@", text)


def without_logins(text: str) -> str:
    """Remove `user:password@` from every URL in `text`."""
    return _LOGIN.sub("", text)


def passwords_in(url: str) -> list[str]:
    """Each password in one configured URL: as written, percent-decoded, and as a Basic header.

    The URL may lack its scheme, as a proxy variable may. Libraries disagree on where a password
    with a bare "@" or "/" ends, so every reading of it is returned.
    """
    # Keepers import this module, and must stay small.
    from base64 import b64encode
    from urllib.parse import unquote, unquote_to_bytes

    user, _, after_user = url.split("://", 1)[-1].partition(":")
    found = [after_user[:end] for end, letter in enumerate(after_user) if letter == "@"]
    basic = [b64encode(unquote_to_bytes(f"{user}:{password}")).decode() for password in found]
    found += _PASSWORD_PARAMETER.findall(url)
    return [form for form in dict.fromkeys([*found, *map(unquote, found), *basic]) if form]


def proxy_passwords() -> list[str]:
    """Those in this process's proxy variables."""
    names = [n for n in os.environ if n.lower() in ("http_proxy", "https_proxy", "all_proxy")]
    return [password for name in names for password in passwords_in(os.environ[name])]
