"""These functions turn a user and a password into the value of an `Authorization` header."""

from __future__ import annotations

import base64
from urllib.parse import unquote

import urllib3


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def login_in(url: str) -> str:
    """Return the header's value for a URL's own `user:password@`, or "" if it has none."""
    user, password = user_and_password(url)
    return user and basic(user, password)


def user_and_password(url: str) -> tuple[str, str]:
    user, _, password = (urllib3.util.parse_url(url).auth or "").partition(":")
    return unquote(user), unquote(password)
