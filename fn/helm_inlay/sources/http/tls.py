"""This module sets up TLS, so that it accepts the certificates that Helm and kubectl accept."""

from __future__ import annotations

import os
import ssl
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

_NO_PASSWORD = ""  # Without this, OpenSSL would ask the terminal for an encrypted key's password.


class TlsFiles(NamedTuple):
    """A chart repository can have TLS files of its own, which `helm repo add` has recorded.

    The `authority` is trusted in addition to the system's certificate authorities.
    """

    authority: str = ""
    certificate: str = ""
    key: str = ""
    is_unverified: bool = False

    def load(self) -> ssl.SSLContext:
        context = new_context(is_unverified=self.is_unverified)
        if self.authority:
            context.load_verify_locations(self.authority)
        if self.certificate:
            context.load_cert_chain(self.certificate, self.key or None, _NO_PASSWORD)
        return context


def new_context(authority: bytes = b"", *, is_unverified: bool = False) -> ssl.SSLContext:
    """Trust only the `authority`, which is in PEM, or else the system's certificate authorities."""
    # Since Python 3.13, `ssl.create_default_context` is stricter than Go: a CA needs a keyUsage.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # A trusted CA need not be a root.
    if is_unverified:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif authority:
        context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
    else:
        context.load_default_certs()
    return context


def load_key_pair(context: ssl.SSLContext, key_pair: bytes) -> None:
    """Add a client certificate and its key, both in PEM.

    `ssl` takes a key only from a file. On Linux that file is in memory, and never on a disk.
    """
    with ExitStack() as stack:
        if hasattr(os, "memfd_create"):
            descriptor = os.memfd_create("key")
            stack.callback(os.close, descriptor)
            path = Path(f"/proc/self/fd/{descriptor}")
        else:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "key")
        path.write_bytes(key_pair)
        context.load_cert_chain(path, password=_NO_PASSWORD)
