"""This module writes block YAML, with quotes only where a reader could mistake a string's type."""

from __future__ import annotations

import re

from helm_inlay.model.data import Data, to_json
from helm_inlay.model.dollars import AsWritten, is_substitutable
from helm_inlay.yamlio.scalar_tables import LONGEST_KEPT, empty_if_full
from helm_inlay.yamlio.scalars import looks_typed, style_of

_LONGEST_SIMPLE_KEY = 900
_one_line: dict[str, str] = {}  # This has the YAML of short strings that were written before.
_is_word = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9./_-]{0,200}").fullmatch


def dump(value: Data, indent: str = "", *, as_written: bool = False) -> str:
    """Write a document, with every line indented by `indent`.

    `as_written` keeps the quoting of `AsWritten` strings, for a text that Flux will substitute.
    """
    empty_if_full(_one_line)
    if not (value and isinstance(value, dict | list)):
        return f"{indent}{flow(value)}\n"
    out: list[str] = []
    _block(value, indent, indent, out, as_written)
    return "".join(out)


def dump_after(value: Data, indent: str, marker: str) -> str:
    """Write what follows the `:` or `-` of an entry whose line starts at `indent`."""
    text = dump({"k": value} if marker == ":" else [value], indent)
    return text[text.index(marker) + 1 :]


def flow(value: Data) -> str:
    """Write a value on one line, in a form that is also safe inside `[ ]` and `{ }`."""
    if isinstance(value, str):
        empty_if_full(_one_line)
        text = _inline(value)
        return _double_quoted(value) if text == value and re.search(r"[][{},:?]", text) else text
    if isinstance(value, dict):
        keys = (key if len(key) <= _LONGEST_SIMPLE_KEY else f"? {key}" for key in map(flow, value))
        return "{" + ", ".join(map("{}: {}".format, keys, map(flow, value.values()))) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    text = to_json(value)
    # YAML 1.1 wants a dot in a float.
    return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text


def _block(value: Data, lead: str, indent: str, out: list[str], as_written: bool) -> None:
    """Write a map or a list to `out`. `lead` starts the first line, which may follow a dash."""
    deeper, known = indent + "  ", _one_line
    is_map = isinstance(value, dict)
    for entry in value:
        if is_map:
            item = value[entry]
            key = (type(entry) is str and known.get(entry)) or _key(entry, indent, as_written)
            head = f"{lead}{key}:"
        else:
            item, head = entry, f"{lead}-"
        lead = indent
        kind = type(item)
        if kind is str and (text := known.get(item)):
            out.append(f"{head} {text}\n")
        elif kind is int:
            out.append(f"{head} {item}\n")
        elif kind is bool:
            out.append(f"{head} true\n" if item else f"{head} false\n")
        elif (kind is dict or kind is list) and item:
            if is_map:
                out.append(head + "\n")
                inner = deeper if kind is dict else indent
                _block(item, inner, inner, out, as_written)
            else:
                _block(item, head + " ", deeper, out, as_written)
        elif isinstance(item, str):
            out.append(head + _string(item, deeper, as_written))
        else:
            out.append(f"{head} {flow(item)}\n")


def _key(key: str, indent: str, as_written: bool) -> str:
    if as_written and isinstance(key, AsWritten) and "\n" not in (source := key.source.strip()):
        return source or _inline(key)
    text = _inline(key)
    return text if len(text) <= _LONGEST_SIMPLE_KEY else f"? {text}\n{indent}"


def _string(text: str, indent: str, as_written: bool) -> str:
    if _is_word(text) and not looks_typed(text):
        _one_line[text] = text
        return f" {text}\n"
    if as_written and isinstance(text, AsWritten):
        if text.source:
            return _moved(text, indent)
        if text.replace("\n", "").replace("\t", "").isprintable():
            return _literal(text, indent)
    if "\n" in text and style_of(text) == "|" and (text[0] not in " \n" or is_substitutable(text)):
        return _literal(text, indent)
    return f" {_inline(text)}\n"


def _inline(text: str) -> str:
    style = '"' if looks_typed(text) else style_of(text)
    if style == "'":
        result = "'" + text.replace("'", "''") + "'"
    else:
        result = _double_quoted(text) if style else text
    if "\n" not in text and len(result) <= LONGEST_KEPT:
        _one_line[text] = result
    return result


def _double_quoted(text: str) -> str:
    quoted = to_json(text)
    if quoted.isprintable():
        return quoted
    return "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in quoted)


def _literal(text: str, indent: str) -> str:
    body = text.rstrip("\n")
    breaks = len(text) - len(body)
    header = ("2" if text[0] in " \t\n" else "") + ("-", "", "+")[min(breaks, 2)]
    lines = "".join(f"{indent}{line}\n" if line else "\n" for line in body.split("\n"))
    return f" |{header}\n{lines}" + "\n" * (breaks - 1)


def _moved(text: AsWritten, indent: str) -> str:
    """Write a scalar's source under a new parent. More indentation never changes its meaning."""
    source = re.sub(r"\n(?=[^\r\n])", "\n" + indent, text.source)
    if text.style in ("|", ">") and not text.endswith("\n"):
        # At the very end of a file a block has no final line break to keep.
        source = re.sub(r"([|>])[-+]?", r"\1-", source, count=1)
    return ("" if source[0] == "\n" else " ") + source.removesuffix("\n") + "\n"
