"""Ask Flux whether two forms of a release, both substituted already, give its chart the same."""

import base64
import json
import re
from functools import cache

from support import flux
from support.harness import manifest, release

SAME, UNJUDGED = "same", "unjudged"
_OWNED_BY_THE_CLUSTER = {"ssa": ("ifnotpresent", "ignore", "merge"), "reconcile": ("disabled",)}


def leaves(node, at=()):
    """As JSON, in which `true` is not 1."""
    if isinstance(node, dict) and node:
        return {path: leaf for k, v in node.items() for path, leaf in leaves(v, (*at, k)).items()}
    return {at: json.dumps(node, sort_keys=True)}


def changes(old, new):
    old, new = leaves(old), leaves(new)
    for path in sorted(old.keys() | new.keys(), key=str):
        if (was := old.get(path, "<absent>")) != (now := new.get(path, "<absent>")):
            yield f".{'.'.join(map(str, path))}: {was:.80} became {now:.80}"


def compare(server, before, after):
    """SAME, UNJUDGED if Flux refuses `before` in every setting, or what differs.

    Objects that Git does not settle first set nothing, and then override every key.
    """
    alone = ask(server, *before)
    settings = {"as built": None}
    if any(_is_open(ref, holder) for ref, holder in before[1] + after[1]):
        known = ask(server, *before, {}) if alone == flux.REFUSED else alone
        settings["if the cluster's objects set every key"] = {} if known == flux.REFUSED else known
    verdict = UNJUDGED
    for setting, keys in settings.items():
        if (want := ask(server, *before, keys)) != flux.REFUSED:
            if (got := ask(server, *after, keys)) == flux.REFUSED:
                return f"Flux refuses its values ({setting})"
            if found := list(changes(want, got)):
                return f"values{'; values'.join(found[:3])} ({setting})"
            verdict = SAME
    return verdict


def ask(server, values, references, keys=None):
    """The chart's values. With `keys`, each object that Git does not settle overrides those."""
    objects, refs = [], []
    for ref, holder in references:
        if not holder or _is_masked(ref, holder) or (keys is not None and _is_open(ref, holder)):
            if ref.get("optional") and keys is None:
                continue
            holder = _stand_in(ref, "OUTSIDE" if holder else f"OUTSIDE-{ref['name']}", keys or {})
        body = {k: holder[k] for k in ("data", "binaryData", "stringData") if holder.get(k)}
        if ref["kind"] == "Secret" and "data" in body:
            body["data"] = {k: _without_sops(v or "") for k, v in body["data"].items()}
        refs.append({**ref, "name": f"source-{len(refs)}"})
        objects.append(manifest("v1", ref["kind"], refs[-1]["name"], **body))
    objects.append(release(valuesFrom=refs, values=values or {}))
    return json.loads(_shown(server, json.dumps(objects, sort_keys=True)))


@cache
def _shown(server, objects):
    return json.dumps(flux.applied_values(server, json.loads(objects)))


def _entry(ref, holder):
    name = ref.get("valuesKey") or "values.yaml"
    return (holder.get("stringData") or {}).get(name, (holder.get("data") or {}).get(name))


def _is_masked(ref, holder):
    """`flux build` prints a mask in place of encrypted data."""
    entry = str(_entry(ref, holder))
    return "sops" in holder or "**SOPS**" in entry or entry == "KipTT1BTKio="


def _is_open(ref, holder):
    if not holder or _is_masked(ref, holder):
        return True
    marks = {**(holder["metadata"].get("labels") or {})}
    marks |= holder["metadata"].get("annotations") or {}
    return (ref["kind"] == "Secret" and _entry(ref, holder) is None) or any(
        str(marks.get(f"kustomize.toolkit.fluxcd.io/{name}")).lower() in words
        for name, words in _OWNED_BY_THE_CLUSTER.items()
    )


def _stand_in(ref, word, keys):
    def overriding(tree):
        return {k: overriding(v) if isinstance(v, dict) else word for k, v in tree.items()}

    text = word if ref.get("targetPath") else json.dumps(overriding(keys), ensure_ascii=False)
    part = "stringData" if ref["kind"] == "Secret" else "data"
    return {part: {ref.get("valuesKey") or "values.yaml": text}}


def _without_sops(encoded):
    """A Secret's entry as if decrypted: the same keys, less the `sops` block."""
    try:
        text = re.sub(rb"(?m)^sops:\n(?:[ \t].*\n?)*", b"", base64.b64decode(encoded))
    except ValueError:
        return encoded  # for the API server to refuse
    return base64.b64encode(text).decode()
