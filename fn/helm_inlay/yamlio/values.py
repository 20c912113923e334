"""This module reads a values text that may hold `${VAR}`, which Flux fills in before parsing."""

from __future__ import annotations

import re
from itertools import islice

from helm_inlay.model.data import Data, strings
from helm_inlay.model.dollars import AsWritten, has_placeholder, is_balanced, verbatim
from helm_inlay.model.errors import TextError
from helm_inlay.yamlio.load import ValuesReader, YamlError

_FLOW_WITH_PLACEHOLDER = (
    r"(?m)^( *(?:- +)*(?:[^\s#\[{][^#\n]*?: +)?)([\[{][^#*&\n]*[\]}])(?=\s*(?:#|$))"
)


class UnsettledError(TextError):
    """The structure of the text is not known until Flux has substituted its variables."""


def read_values(
    text: str, name: str, *, substituted: bool = True, first_only: bool = False
) -> list[Data]:
    """Parse the documents of a values text. helm-controller reads only the first of them."""
    text = text.removeprefix("\ufeff")
    count = 1 if first_only else None
    if not substituted and "$" in text:
        return [verbatim(document) for document in _parse(text, name, count)]
    if not has_placeholder(text):
        return _parse(text, name, count)
    try:
        try:
            documents = _parse(text, name, count)
        except YamlError:
            masked = mask_flow_placeholders(text)
            documents = list(islice(ValuesReader(masked, name, text).documents(), count))
    except YamlError as error:
        # A text that stays broken with its placeholders filled in is simply broken.
        filled = re.sub(r"(?m)^\s*?\$\{\w[^\n]*\}\s*?$", "", text)
        _parse(re.sub(r"\$\{\w[^}\n]*\}+", "x", filled), name, count)
        raise UnsettledError("it is not YAML until Flux substitutes it", name, error.line) from None
    if not all(map(_is_settled, documents)):
        raise UnsettledError("it is not YAML until Flux substitutes it", name)
    return documents


def _parse(text: str, name: str, count: int | None) -> list[Data]:
    return list(islice(ValuesReader(text, name).documents(), count))


def mask_flow_placeholders(text: str) -> str:
    """Turn `[${A}, b]` into one placeholder of the same length, so that the rest can be read."""
    return re.sub(_FLOW_WITH_PLACEHOLDER, _mask, text) if "${" in text else text


def _mask(line: re.Match[str]) -> str:
    before, flow = line.groups()
    unquoted = re.sub(r"\"(?:[^\"\\]|\\.)*\"|'[^']*'", "", flow)
    if not re.search(r"\$\{\w", unquoted):
        return line[0]
    return before + "${" + "_" * (len(flow) - 3) + "}"


def _is_settled(document: Data) -> bool:
    if isinstance(document, str):
        return not has_placeholder(document)
    return all(
        is_balanced(text) and _can_be_moved(text)
        for text in strings(document)
        if isinstance(text, AsWritten)
    )


def _can_be_moved(text: AsWritten) -> bool:
    """Tell whether the scalar's source means the same at another depth, and holds no mask."""
    header = text.source.lstrip().partition("\n")[0].partition("#")[0]
    fixed_indent = text.style in ("|", ">") and re.search(r"[|>][-+]?\d", header)
    return not fixed_indent and ("${__" not in text or "${__" in text.source)
