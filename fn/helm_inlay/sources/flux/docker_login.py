"""This module finds the user's login to a registry, where Docker and Flux's client look."""

from __future__ import annotations

import base64
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.http import network
from helm_inlay.sources.http.client import json_map

HUB = "index.docker.io"
HUB_NAMES = ("docker.io", HUB, "registry-1.docker.io")
_HUB_KEY = f"https://{HUB}/v1/"
_HELPER_FACTOR = 6  # A credential helper gets longer, as it may ask a cloud or the user.


class Login(NamedTuple):
    """A login holds the credentials for one registry. They are all empty if there are none."""

    user: str = ""
    password: str = ""
    identity_token: str = ""  # The token service exchanges this for a bearer token.
    registry_token: str = ""  # This is sent as the bearer token itself.


def docker_config() -> Path:
    """Return Docker's config file or, if there is none, Podman's. Only one of them is read."""
    home = Path(os.path.expanduser("~"))
    docker = Path(os.environ.get("DOCKER_CONFIG") or home / ".docker", "config.json")
    folders = (
        os.environ.get("XDG_RUNTIME_DIR"),
        os.environ.get("XDG_CONFIG_HOME", home / ".config"),
    )
    podman = [
        os.environ.get("REGISTRY_AUTH_FILE"),
        *(Path(folder, "containers/auth.json") for folder in folders if folder),
    ]
    return next((Path(p) for p in (docker, *podman) if p and os.path.isfile(p)), docker)


def find_login(host: str, name: str, files: Iterable[Path]) -> Login:
    """Return the first login that the files have for the repository `name` at `host`."""
    for file in files:
        if file.is_file() and (content := file.read_bytes().strip()):
            try:
                login = _login(json_map(content, str(file)), host, name)
            except (AttributeError, TypeError, ValueError):
                raise InlayError(f"the entry for {host} in {file} is malformed") from None
            if any(login):
                return login
    return Login()


def _login(config: Map, host: str, name: str) -> Login:
    key = _HUB_KEY if host in HUB_NAMES else host
    if helper := (config.get("credHelpers") or {}).get(key, config.get("credsStore")):
        return _from_helper(helper, key)
    entries = config.get("auths") or {}
    hosts = HUB_NAMES if host in HUB_NAMES else (host,)
    # A key that is a URL stands for its whole host. In any other key, a path names one repository.
    urls = [k for k in entries if "://" in k and k.partition("://")[2].split("/")[0] in hosts]
    found = next((k for k in (f"{host}/{name}", key, *hosts, *urls) if k in entries), None)
    entry = entries.get(found, {})
    user, password = entry.get("username", ""), entry.get("password", "")
    if entry.get("auth"):
        user, _, password = base64.b64decode(entry["auth"]).decode().partition(":")
    return Login(user, password, entry.get("identitytoken", ""), entry.get("registrytoken", ""))


def _from_helper(helper: str, key: str) -> Login:
    program = f"docker-credential-{helper}"
    try:
        done = subprocess.run(
            [program, "get"],
            input=key.encode(),
            capture_output=True,
            timeout=network.timeout() * _HELPER_FACTOR,
        )
    except (OSError, subprocess.TimeoutExpired):
        raise InlayError(f"{program} is not on PATH, or does not answer") from None
    if done.returncode:
        if b"credentials not found" in done.stdout:  # The protocol has no other sign of this.
            return Login()
        raise InlayError(f"{program} exits with {done.returncode}")
    answer = json_map(done.stdout, f"the answer of {program}")
    user, secret = answer.get("Username", ""), answer.get("Secret", "")
    return Login(identity_token=secret) if user == "<token>" else Login(user, secret)
