r"""This reads the YAML that Go's parser accepts and libyaml refuses.

kustomize, Flux and Helm all use Go's parser, so such a file is valid. There are two known forms:

    args: ["-c", "echo \'hi\'"]     Go reads \' as a quote.
    args: [--listen=:, x]           In brackets, a colon with no space after it is plain text.

The character that libyaml refuses is masked by one that it takes, and is put back in the parsed
value. The text keeps its length, so every line and column stays right.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

import yaml
from yaml._yaml import CParser

from helm_inlay.model.data import Data

NextEvent = Callable[[], Data]

# Unicode keeps these two characters for a program's own use.
_COLON, _BACKSLASH = "\ufdd0", "\ufdd1"
_MOST_MASKS = 1000  # Each mask takes another pass over the text.


def parse(text: str, read_documents: Callable[[NextEvent], Iterator[Data]]) -> Iterator[Data]:
    """Give what `read_documents` makes of the text's events. Raises `yaml.YAMLError`."""
    done = 0
    try:
        for document in read_documents(CParser(text).get_event):
            done += 1
            yield document
    except yaml.YAMLError as error:
        if not _mask_for(error, text):
            raise
        yield from islice(read_documents(_unmasking(masked(text))), done, None)


def masked(text: str) -> str:
    """Return the text with each of Go's forms masked, up to the first real error."""
    for _ in range(_MOST_MASKS if _COLON not in text and _BACKSLASH not in text else 0):
        try:
            CParser(text).raw_parse()
            break
        except yaml.YAMLError as error:
            if not (found := _mask_for(error, text)):
                break
            index, mask = found
            text = text[:index] + mask + text[index + 1 :]
    return text


def _mask_for(error: Data, text: str) -> tuple[int, str] | None:
    """Return the index of the refused character and its mask, if Go would have read on."""
    if not isinstance(error, yaml.scanner.ScannerError) or not error.problem_mark:
        return None
    index, problem = error.problem_mark.index, error.problem or ""
    if "unknown escape" in problem and text.startswith("\\'", index):
        return index, _BACKSLASH
    if "unexpected ':'" in problem and text.startswith((":,", ":]", ":}"), index):
        return index, _COLON
    return None


def _unmasking(text: str) -> NextEvent:
    next_event: NextEvent = CParser(text).get_event

    def unmasked() -> Data:
        event = next_event()
        if type(event) is yaml.ScalarEvent:
            event.value = event.value.replace(_COLON, ":").replace(_BACKSLASH, "")
        return event

    return unmasked
