"""TLS that accepts the certificates which kubectl accepts."""

from __future__ import annotations

import os
import ssl
import tempfile
from contextlib import ExitStack
from pathlib import Path

from helm_inlay.sources.kube.context import Context
from helm_inlay.sources.kube.kubeconfig import Section


def settings(context: Context, key_pair: bytes) -> ssl.SSLContext:
    # `ssl.create_default_context` is stricter than Go since Python 3.13: a CA needs a keyUsage.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # what is trusted need not be a root
    tls.hostname_checks_common_name = False
    _trust(tls, context.cluster)
    try:
        if key_pair:
            _present(tls, key_pair)
    except ssl.SSLError:
        raise context.user.error(
            "its client certificate and key are not a pair in PEM without a password"
        ) from None
    return tls


def _trust(tls: ssl.SSLContext, cluster: Section) -> None:
    authority = cluster.content("certificate-authority")
    if cluster.flag("insecure-skip-tls-verify"):
        if authority:
            raise cluster.error(
                "it has both a certificate authority and `insecure-skip-tls-verify`", "remove one"
            )
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    elif authority:
        try:
            tls.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            raise cluster.error("its certificate authority is not a certificate in PEM") from None
    else:
        tls.load_default_certs()


def _present(tls: ssl.SSLContext, key_pair: bytes) -> None:
    """`ssl` takes a key only from a file. On Linux that need not be on a disk."""
    with ExitStack() as stack:
        if hasattr(os, "memfd_create"):
            descriptor = os.memfd_create("key")
            stack.callback(os.close, descriptor)
            path = Path(f"/proc/self/fd/{descriptor}")
        else:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "key")
        path.write_bytes(key_pair)
        tls.load_cert_chain(path, password="")  # else OpenSSL would ask the terminal for one
