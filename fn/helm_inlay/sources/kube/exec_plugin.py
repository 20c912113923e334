"""An exec plugin is a program that a kubeconfig names to get a credential, as for EKS or GKE.

Nothing that it prints is ever shown, because that may be a credential.
"""

from __future__ import annotations

import base64
import json
import os
import shlex
import subprocess
import threading
import time
from dataclasses import dataclass, field
from datetime import datetime

from helm_inlay.model.data import Data, Map, get
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.http import network
from helm_inlay.sources.kube.context import Context

_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_EXTENSION = "client.authentication.k8s.io/exec"
_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
_TIMEOUT_FACTOR = 6  # A plugin gets longer than a server, as a person may have to log in.


@dataclass(frozen=True)
class ExecCredential:
    """A plugin answers with a token or a client certificate and key, which may expire."""

    token: str = field(default="", repr=False)
    key_pair: bytes = field(default=b"", repr=False)
    expires: float = float("inf")


class ExecPlugin:
    """The plugin runs once for all threads, and again when its credential has expired.

    After a failure it does not run again.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._settings = context.user.section("exec")
        self._lock = threading.Lock()
        self._last: ExecCredential | InlayError | None = None

    def credential(self) -> ExecCredential:
        with self._lock:
            last = self._last
            if last is None or (isinstance(last, ExecCredential) and last.expires <= time.time()):
                try:
                    last = self._last = self._parse(self._run())
                except InlayError as error:
                    last = self._last = error
        if isinstance(last, InlayError):
            raise last.copy()
        return last

    def _run(self) -> bytes:
        settings = self._settings
        command = settings.text("command")
        if not command or settings.text("apiVersion") not in _VERSIONS:
            raise settings.error(f"`exec` needs a `command`, and the `apiVersion` {_VERSIONS[0]}")
        variables = {entry.text("name"): entry.text("value") for entry in settings.sections("env")}
        try:
            done = subprocess.run(
                [settings.path("command") if "/" in command else command, *settings.texts("args")],
                env={
                    **os.environ,
                    **variables,
                    "KUBERNETES_EXEC_INFO": json.dumps(self._exec_info()),
                },
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                timeout=network.timeout() * _TIMEOUT_FACTOR,
            )
        except subprocess.TimeoutExpired:
            raise self._failure("gave no answer in time") from None
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else "`args` or `env` is invalid"
            raise settings.error(
                f"its exec plugin {command} cannot be run ({reason})",
                " ".join(settings.text("installHint").split()) or "install it, or fix `exec`",
            ) from None
        if done.returncode:
            raise self._failure(f"failed with exit code {done.returncode}")
        return done.stdout

    def _exec_info(self) -> Map:
        spec: Map = {"interactive": False}
        if self._settings.flag("provideClusterInfo"):
            cluster = self._context.cluster
            given = {name: cluster.fields.get(name) for name in _CLUSTER_FIELDS}
            authority = cluster.content("certificate-authority")
            given["certificate-authority-data"] = base64.b64encode(authority).decode()
            spec["cluster"] = {name: value for name, value in given.items() if value}
            extensions = {e.text("name"): e for e in cluster.sections("extensions")}
            own = extensions.get(_EXTENSION)
            spec["cluster"]["config"] = own and own.fields.get("extension")
        version = self._settings.text("apiVersion")
        return {"kind": "ExecCredential", "apiVersion": version, "spec": spec}

    def _parse(self, output: bytes) -> ExecCredential:
        version = self._settings.text("apiVersion")
        try:
            reply: Data = json.loads(output)
            if (reply["kind"], reply["apiVersion"]) != ("ExecCredential", version):
                raise ValueError
            token, certificate, key, expiry = (
                text if isinstance(text := get(reply, ("status", name)), str) else ""
                for name in (
                    "token",
                    "clientCertificateData",
                    "clientKeyData",
                    "expirationTimestamp",
                )
            )
            expires = datetime.fromisoformat(expiry).timestamp() if expiry else float("inf")
        except (ValueError, LookupError, TypeError):
            raise self._failure(f"did not print an ExecCredential of {version}") from None
        if bool(certificate) != bool(key) or not (token or key):
            raise self._failure("gave neither a token nor a certificate with its key")
        return ExecCredential(token, f"{certificate}\n{key}".encode() if key else b"", expires)

    def _failure(self, problem: str) -> InlayError:
        return self._settings.error(
            f"its exec plugin {self._settings.text('command')} {problem}",
            f"to log in or to see why, run `kubectl --context {shlex.quote(self._context.name)} "
            "version`",
        )
