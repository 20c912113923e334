"""Take secrets out of what kustomize or kpt has said, before it is passed on.

There are two passes. The first cuts what these programs are known to quote, whoever's it is, and
so covers a remote base that we have not read. The second hides what is left of the secrets that we
know, and so covers other messages, other versions and other people's functions.
"""

from __future__ import annotations

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress

HIDDEN = "(hidden)"

# After each of these, kustomize or its YAML library prints values or whole objects.
_BEFORE_CONTENT = (
    r"node contents:|out of bounds for value|the following resource:|is not a string:"
    r"|cannot be found in|one of patch and path in|be set at the same time|content summary:"
    r"|nodes unequal:|invalid map key:|(?:name|kind|at \S+) in object|JsonOp=|Patch=|\bdecoding\b"
    r"|specify a target for patch|produces ID conflict:|resource, found \d+ in|invalid utf8 bytes"
    r"|found multiple objects|invalid literal source|\*\*\*\* Too many possible referral"
)
_CUTS = {
    r"(?s)with config: `.*`: ": ": ",
    r'(?s)\[patch: \\*".*"\]': "an inline patch",
    r"(?s)literal sources \[.*\]: ": "",
    rf"(?s)({_BEFORE_CONTENT}).*": rf"\1 {HIDDEN}",
    r"(unknown anchor) '.*'": rf"\1 {HIDDEN}",
    r"(?s)(!!\w+) `.*`": rf"\1 {HIDDEN}",
    r"(?s)(?:map\[string\]interface \{\}|\[\]interface \{\}|\[\]byte)\{.*\}": HIDDEN,
    r"\[\d+(?: \d+)+\]": HIDDEN,  # Go prints bytes like this.
}
_WORD = r"""(?:\\+[nrt"]|([^\s"'`=,:;()\[\]{}<>\\]+))"""
# A word this long that is part of a secret is no coincidence. kustomize wraps and splits values.
_FRAGMENT = 8
# A secret may be a whole file of settings or prose. Hiding these words would only garble the cause.
_COMMON_WORDS = """
a add already an and annotations apiversion apply are array as at be build but by can cannot
configmap copy create data decode defined directory does doc empty error exist exists expected
fail failed false field file find for found from function got has in index into invalid is json
key kind labels line list load map mapping match matches merge metadata missing move multiple must
name namespace no node nonexistent not null object of on one operation or package pass patch path
remove replace replacement resource resources running secret selector sequence set source spec
string stringdata such target test that the this to true type unable unknown up value values was
with yaml - |
"""
_COMMON = frozenset(_COMMON_WORDS.split())


def redacted(said: str, secrets: Iterable[str]) -> str:
    for pattern, replacement in _CUTS.items():
        said = re.sub(pattern, replacement, said)
    forms = {form for secret in set(secrets) for form in _forms(secret)}
    lines = {line.strip() for form in forms for line in form.splitlines()}
    for line in sorted((line for line in lines if line in said), key=len, reverse=True):
        if _is_telling(line):
            said = re.sub(rf"(?<!\w){re.escape(line)}(?!\w)", "\0", said)
    everything = "\n".join(forms)
    words = set(re.findall(_WORD, everything))

    def hide(found: re.Match[str]) -> str:
        word = found[1] or ""
        is_secret = word in words or (len(word) >= _FRAGMENT and word in everything)
        return "\0" if is_secret and _is_telling(word) else found[0]

    return re.sub(r"\0(?: *\0)*", HIDDEN, re.sub(_WORD, hide, said))


def _is_telling(text: str) -> bool:
    """Tell whether a text is worth hiding. One character would match line numbers too."""
    return len(text) > 1 and text.lower() not in _COMMON


def _forms(secret: str) -> Iterator[str]:
    """Give a secret as written and as decoded from base64, each also in base64 and in hex."""
    contents = [secret.encode()]
    with suppress(ValueError):
        contents.append(b64decode("".join(secret.split()), validate=True))
    for content in contents:
        yield from (content.decode(errors="replace"), b64encode(content).decode(), content.hex())
