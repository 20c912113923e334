"""This reads the logins that `helm repo add` and `helm registry login` have stored."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from helm_inlay.files.confined import read_text
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import items
from helm_inlay.sources.flux.source_spec import text_field
from helm_inlay.sources.http.client import Access, origin_of
from helm_inlay.sources.http.credentials import basic, login_in
from helm_inlay.sources.http.tls import TlsFiles
from helm_inlay.yamlio.load import load_one


def registry_logins() -> list[Path]:
    return [_setting("HELM_REGISTRY_CONFIG", "registry/config.json")]


def repository_access(url: str, archive_url: str = "") -> Access:
    """Return the login that was added for this very URL.

    It is sent to no other origin, except that of `archive_url` with `--pass-credentials`.
    """
    origin = origin_of(url)
    file = _setting("HELM_REPOSITORY_CONFIG", "repositories.yaml")
    text = read_text(str(file), str(file)) if file.is_file() else ""
    config = load_one(text, str(file)) if text.strip() else None
    if not isinstance(config, dict | None):
        raise InlayError(
            "Helm's list of repositories must be a map", str(file), remedy="repair or remove it"
        )
    for entry in items(config or {}, "repositories", dict):
        if text_field(entry, "url").rstrip("/") == url.rstrip("/"):
            user, password = (text_field(entry, field) for field in ("username", "password"))
            authority, certificate, key = (
                text_field(entry, field) for field in ("caFile", "certFile", "keyFile")
            )
            tls = TlsFiles(
                authority, certificate, key, entry.get("insecure_skip_tls_verify") is True
            )
            if archive_url and entry.get("pass_credentials_all") is True:
                origin = origin_of(archive_url)
            return Access(origin, basic(user, password) if user else login_in(url), tls)
    return Access(origin, login_in(url))


def _setting(variable: str, name: str) -> Path:
    default = "~/Library/Preferences" if sys.platform == "darwin" else "~/.config"
    configs = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser(default)
    home = os.environ.get("HELM_CONFIG_HOME") or Path(configs, "helm")
    return Path(os.environ.get(variable) or Path(home, name))
