"""This module works out the credentials and the impersonation headers of a kubeconfig's user."""

from __future__ import annotations

import os
from urllib.parse import quote

from urllib3 import HTTPHeaderDict

from helm_inlay.sources.http.credentials import basic
from helm_inlay.sources.kube.context import Context
from helm_inlay.sources.kube.exec_plugin import ExecPlugin
from helm_inlay.sources.kube.kubeconfig import Section


class Identity:
    """An identity says who sends a request, and whom they ask to act as."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._user = context.user
        self._plugin = ExecPlugin(context)

    def headers_and_key_pair(self) -> tuple[HTTPHeaderDict, bytes]:
        """Return the headers, and the client's certificate and key in PEM.

        Call it for each request, because token files and exec plugins renew their credentials.
        """
        pairs = _impersonation(self._user)
        # Like kubectl, we send no credentials in the clear.
        authorization, key_pair = self._credentials() if self._context.is_secure else ("", b"")
        if authorization:
            pairs.append(("Authorization", authorization))
        headers = HTTPHeaderDict()
        for name, value in pairs:
            if not value.isprintable():
                raise self._user.error(f"its {name} header would hold a control character")
            headers.add(name, value.encode().decode("latin-1"))
        return headers, key_pair

    def _credentials(self) -> tuple[str, bytes]:
        user = self._user
        certificate = user.content("client-certificate")
        key_pair = certificate and certificate + b"\n" + user.content("client-key")
        token = _token(user)
        if user.text("username"):
            if token:
                raise user.error("it has both a token and a `username`", "remove one")
            return basic(user.text("username"), user.text("password")), key_pair
        if not token and not key_pair and user.fields.get("exec") is not None:
            credential = self._plugin.credential()
            token, key_pair = credential.token, credential.key_pair
        return token and f"Bearer {token}", key_pair


def _token(user: Section) -> str:
    inline = user.text("token")
    if path := user.path("tokenFile"):
        # The file wins over `token` if it exists, because it is what gets renewed.
        missing = inline and not os.path.exists(path)
        content = b"" if missing else user.content("tokenFile")
        if token := content.decode(errors="replace").strip() or inline:
            return token
        raise user.error("its `tokenFile` is empty", "log in again")
    if inline:
        return inline
    provider = user.section("auth-provider")
    if not provider.fields:
        return ""
    # We never renew this token. That uses up the refresh token, and we do not write kubeconfigs.
    if provider.text("name") == "oidc" and (token := provider.section("config").text("id-token")):
        return token
    raise user.error("its `auth-provider` has no OIDC `id-token`", "use an exec plugin")


def _impersonation(user: Section) -> list[tuple[str, str]]:
    extra = user.section("as-user-extra")
    details = [("Impersonate-Uid", uid) for uid in [user.text("as-uid")] if uid]
    details += [("Impersonate-Group", group) for group in user.texts("as-groups")]
    details += [
        (f"Impersonate-Extra-{quote(key, safe='')}", value)
        for key in extra.fields
        for value in extra.texts(key)
    ]
    if name := user.text("as"):
        return [("Impersonate-User", name), *details]
    if details or extra.fields:
        raise user.error("`as-uid`, `as-groups` and `as-user-extra` need `as`", "name the user")
    return []
