"""These rules say what an unquoted scalar means, and when a string must be quoted to stay one."""

from __future__ import annotations

import re

from helm_inlay.model.data import Data

CORE_WORDS: dict[str, Data] = {
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **{
        sign + word: float(sign + "inf")
        for sign in ("", "+", "-")
        for word in (".inf", ".Inf", ".INF")
    },
    **dict.fromkeys([".nan", ".NaN", ".NAN"], float("nan")),
}
HELM_WORDS = {
    **CORE_WORDS,
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "on", "On", "ON"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "off", "Off", "OFF"], False),
}
NUMBER_STARTS = frozenset("0123456789+-.")
_NUMBER_CHARS = "0123456789abcdefABCDEFoOxX+-._"
_BASES = {"x": 16, "o": 8, "b": 2}
_EXACT_IN_FLOAT = 2**53


def resolve(text: str, words: dict[str, Data]) -> Data:
    """Return the value of a plain scalar, as Go's YAML libraries type it."""
    if text in words:
        return words[text]
    if text[0] not in NUMBER_STARTS or text.strip(_NUMBER_CHARS) or text.count(".") > 1:
        return text
    if text[0] != "." and (integer := _integer(text.replace("_", ""))) is not None:
        return integer
    try:
        number = float(text if text[0] == "." else text.replace("_", ""))
    except ValueError:
        return text
    return number if abs(number) != float("inf") else text


def _integer(text: str) -> int | None:
    digits = text[1:] if text[0] in "+-" else text
    base = 10
    if digits[:1] == "0" and digits[1:2].lower() in _BASES:
        base, digits = _BASES[digits[1].lower()], digits[2:]
    elif digits[:1] == "0":
        base = 8
    # Go takes a sign after `0b`, and never a second prefix, where Python does the opposite.
    unsigned = digits[1:] if text[:3] in ("0b-", "0b+") else digits
    if not unsigned or unsigned.lower().strip("0123456789abcdef"[:base]) or len(digits) > 1000:
        return None
    value = -int(digits, base) if text[0] == "-" else int(digits, base)
    return (
        value
        if -(2**63) <= value < (2**64 if text[0].isdigit() and digits is unsigned else 2**63)
        else None
    )


def as_chart_sees(number: float) -> float:
    """Return a number as it leaves Helm's trip through JSON, with the precision of a float64."""
    if abs(float(number)) >= 2**63 or number != int(number):
        return float(number)
    if abs(number) <= _EXACT_IN_FLOAT:
        return int(number)
    digits, _, exponent = repr(float(number)).partition("e")
    whole, _, fraction = digits.partition(".")
    return int(whole + fraction.ljust(int(exponent), "0")) if exponent else int(whole)


def key_text(key: Data) -> str:
    """Return the JSON key that Helm makes of a boolean or a number."""
    if isinstance(key, bool):
        return "true" if key else "false"
    if isinstance(key, int):
        return str(key)
    from ctypes import c_float

    single = c_float(key).value
    if single != single or abs(single) == float("inf"):
        return f"{single}".replace("inf", ".inf").replace("nan", ".nan")
    digits = next(n for n in range(1, 10) if c_float(float(f"{single:.{n}g}")).value == single)
    if 1 <= abs(single) < 1e6:
        digits = max(digits, len(str(int(abs(single)))))
    return f"{single:.{digits}g}"


def looks_typed(text: str) -> bool:
    """Tell whether a reader of YAML 1.1 or 1.2 may take the unquoted text for another type."""
    if text in HELM_WORDS or text in ("=", "<<"):
        return True
    if text[0] not in NUMBER_STARTS or (text.strip(_NUMBER_CHARS + ":") and text[4:5] != "-"):
        return False
    if not isinstance(resolve(text, HELM_WORDS), str):
        return True
    beyond_go = (
        r"[-+]?(0[xob][\da-fA-F_]+|[\d_]*(:[\d_]+)*\.?[\d_]*([eE][-+]?\d+)?)|\d{4}-\d\d?-\d.*"
    )
    return bool(re.fullmatch(beyond_go, text)) and text not in (".", "+")


def style_of(text: str) -> str:
    """Tell how kustomize and Flux quote a string that does not look typed: ', ", | or none."""
    if not (text.isascii() and text.replace("\n", "").isprintable()) and not all(
        char == "\n" or " " <= char <= "~" or _is_printable_unicode(char) for char in text
    ):
        return '"'
    if "\n" in text:
        return '"' if " \n" in text or text[-1] == " " else "|"
    if (
        text[0] in " #,[]{}&*!|>'\"%@`"
        or text[-1] in " :"
        or ": " in text
        or " #" in text
        or text.startswith(("- ", "? ", "---", "..."))
        or text in ("-", "?")
    ):
        return "'"
    return ""


def _is_printable_unicode(char: str) -> bool:
    return "\xa0" <= char <= "\ufffd" and char not in "\u2028\u2029\ufeff"
