"""These readers build plain data from libyaml's events, several times as fast as PyYAML does."""

from __future__ import annotations

import re
from collections.abc import Iterator

import yaml
from yaml import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)
from yaml._yaml import CParser

from helm_inlay.model import limits
from helm_inlay.model.data import MISSING, Data, Map
from helm_inlay.model.dollars import AsWritten, Verbatim, is_substitutable
from helm_inlay.model.errors import TextError
from helm_inlay.yamlio import go_dialect
from helm_inlay.yamlio.scalar_tables import LONGEST_KEPT, empty_if_full
from helm_inlay.yamlio.scalars import CORE_WORDS, HELM_WORDS, as_chart_sees, key_text, resolve

_TAG = "tag:yaml.org,2002:"
_TYPED_TAGS: dict[str, tuple[type, ...]] = {
    _TAG + "bool": (bool,),
    _TAG + "int": (int,),
    _TAG + "float": (int, float),
    _TAG + "null": (type(None),),
}
_MERGE = object()


class YamlError(TextError):
    """A YAML text cannot be read. `index` is the position of the offending character."""

    def __init__(
        self, reason: str, name: str, mark: Data = None, *, line: int = 0, remedy: str = ""
    ) -> None:
        super().__init__(reason, name, mark.line + 1 if mark else line, remedy=remedy)
        self.index: int = mark.index if mark else 0


class DialectError(YamlError):
    """libyaml refuses this text, but Go's parser may accept it."""


class Reader:
    """This reader reads manifests as kustomize does: `yes` is a string, and keys are text."""

    words = CORE_WORDS
    max_depth = limits.DEPTH + 20
    # Most scalars recur, so each is typed once and then shared.
    plain_values: dict[str, Data] = {}  # noqa: RUF012
    plain_keys: dict[str, str] = {}  # noqa: RUF012

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.name = name
        self.anchors: dict[str, Data] = {}
        self.sizes: dict[int, tuple[int, int, Data]] = {}
        self.expanded = 0
        empty_if_full(self.plain_values)
        empty_if_full(self.plain_keys)

    def documents(self) -> Iterator[Data]:
        """Give each document in turn. A later one is not parsed until it is asked for."""
        try:
            yield from go_dialect.parse(self.text, self._read_documents)
        except yaml.YAMLError as error:
            raise syntax_error(error, self.text, self.name) from None

    def _read_documents(self, next_event: go_dialect.NextEvent) -> Iterator[Data]:
        self.next_event, self.expanded = next_event, 0
        while event := next_event():
            if type(event) is DocumentStartEvent:
                self.anchors.clear()
                document = self.node(next_event(), 0)
                # This reads the document's end, which raises if a bad line cut the document short.
                next_event()
                yield document

    def node(self, event: Data, depth: int) -> Data:
        kind = type(event)
        if kind is AliasEvent:
            return self.alias(event, depth)
        if event.anchor:
            self.anchors[event.anchor] = MISSING
        if kind is ScalarEvent:
            value = self.scalar(event)
        elif depth >= self.max_depth:
            raise self.too_deep(event)
        elif kind is MappingStartEvent:
            value = self.mapping(depth + 1)
        else:
            value = self.sequence(depth + 1)
        if event.anchor and self.anchors[event.anchor] is MISSING:
            self.anchors[event.anchor] = value
        return value

    def mapping(self, depth: int) -> Map:
        """Read a map. This is the hot loop, so it handles known scalars and plain maps itself."""
        next_event, keys, values = self.next_event, self.plain_keys, self.plain_values
        result: Map = {}
        while (kind := type(event := next_event())) is not MappingEndEvent:
            if (
                kind is not ScalarEvent
                or event.tag
                or event.anchor
                or event.style
                or (key := keys.get(event.value)) is None
            ):
                key = self.key(event, depth)
                if key is _MERGE:
                    self.merge_into(result, next_event(), depth)
                    continue
            kind = type(event := next_event())
            if event.anchor or event.tag:
                result[key] = self.node(event, depth)
            elif kind is ScalarEvent:
                value = MISSING if event.style else values.get(event.value, MISSING)
                result[key] = self.scalar(event) if value is MISSING else value
            elif kind is MappingStartEvent and depth < self.max_depth:
                result[key] = self.mapping(depth + 1)
            else:
                result[key] = self.node(event, depth)
        return result

    def sequence(self, depth: int) -> list[Data]:
        next_event = self.next_event
        result = []
        while type(event := next_event()) is not SequenceEndEvent:
            result.append(self.node(event, depth))
        return result

    def scalar(self, event: Data) -> Data:
        value = self.typed(event) if event.style or event.tag else resolve(event.value, self.words)
        if type(value) is str:
            if "$" in value:
                return self.with_dollar(value, event)
        elif type(value) is int or type(value) is float:
            if value - value != 0:
                raise self.error(
                    "JSON has no infinity or NaN", event, remedy="put the value in quotes"
                )
            value = self.number(value)
        if not (event.style or event.tag) and len(event.value) <= LONGEST_KEPT:
            self.plain_values[event.value] = value
        return value

    def typed(self, event: Data) -> Data:
        text, tag = event.value, event.tag
        if not tag:
            return text if event.style else resolve(text, self.words)
        if tag == _TAG + "binary":
            from base64 import b64decode

            try:
                return b64decode("".join(text.split()), validate=True).decode(errors="replace")
            except ValueError:
                raise self.error("the !!binary value is not base64", event) from None
        if tag not in _TYPED_TAGS:
            return text
        value = resolve(text, HELM_WORDS)
        if type(value) not in _TYPED_TAGS[tag]:
            raise self.error(
                f"the value is not a !!{tag[len(_TAG) :]}", event, remedy="remove the tag"
            )
        return value

    def key(self, event: Data, depth: int) -> Data:
        if type(event) is not ScalarEvent:
            key = self.node(event, depth)
        elif event.value == "<<" and (event.tag == _TAG + "merge" or event.implicit[0]):
            return _MERGE
        else:
            if event.anchor:
                self.node(event, depth)
            key = self.scalar_key(event)
        if key is None or isinstance(key, dict | list):
            hint = " (a {{ template }} needs them too)" if isinstance(key, dict) else ""
            raise self.error(
                "a key cannot be null, a map or a list", event, remedy=f"use quotes{hint}"
            )
        key = key if isinstance(key, str) else key_text(key)
        is_plain = type(event) is ScalarEvent and not (event.style or event.tag or "$" in key)
        if is_plain and len(event.value) <= LONGEST_KEPT:
            self.plain_keys[event.value] = key
        return key

    def merge_into(self, result: Map, event: Data, depth: int) -> None:
        value = self.node(event, depth - 1)
        merged: Map = {}
        for part in reversed(value) if type(event) is SequenceStartEvent else [value]:
            if not isinstance(part, dict):
                raise self.error("<< takes a map or a list of maps", event)
            merged.update(part)
        self.add_merged(result, merged)

    def alias(self, event: Data, depth: int) -> Data:
        name = event.anchor
        if name not in self.anchors:
            # Its name is not shown: it may be a password that starts with a star.
            raise self.error("the anchor of this *alias is not defined above it", event)
        if (value := self.anchors[name]) is MISSING:
            raise self.error(f"the anchor &{name} contains itself", event)
        nodes, height = self.measure(value)
        self.expanded += nodes
        if self.expanded > limits.NODES:
            raise self.error(f"aliases expand to more than {limits.NODES:,} nodes", event)
        if depth + height > self.max_depth:
            raise self.too_deep(event)
        return value

    def measure(self, value: Data) -> tuple[int, int]:
        """Count a value's nodes and its levels of nesting. A long text counts as many nodes."""
        if not isinstance(value, dict | list):
            return 1 + (len(value) // limits.BYTES_PER_NODE if isinstance(value, str) else 0), 0
        if id(value) not in self.sizes:
            children = [*value, *value.values()] if isinstance(value, dict) else value
            sizes = [self.measure(child) for child in children]
            height = max((height for _, height in sizes), default=0)
            self.sizes[id(value)] = 1 + sum(nodes for nodes, _ in sizes), 1 + height, value
        return self.sizes[id(value)][:2]

    def error(self, reason: str, event: Data, *, remedy: str = "") -> YamlError:
        return YamlError(reason, self.name, event.start_mark, remedy=remedy)

    def too_deep(self, event: Data) -> YamlError:
        return self.error(f"the nesting is deeper than {limits.DEPTH} levels", event)

    def scalar_key(self, event: Data) -> Data:
        return event.value

    def number(self, value: float) -> float:
        return value

    def with_dollar(self, value: str, event: Data) -> str:
        return value

    def add_merged(self, result: Map, merged: Map) -> None:
        for key, value in merged.items():
            result.setdefault(key, value)


class ValuesReader(Reader):
    """This reader reads values as Helm does, and remembers how strings with a `$` were written.

    If parts of `text` are masked, `source` is the text as the user wrote it.
    """

    words = HELM_WORDS
    max_depth = limits.DEPTH
    plain_values: dict[str, Data] = {}  # noqa: RUF012
    plain_keys: dict[str, str] = {}  # noqa: RUF012

    def __init__(self, text: str, name: str, source: str = "") -> None:
        super().__init__(text, name)
        self.source = source or text
        if len(text) > limits.FILE_BYTES:
            raise YamlError(
                f"the text is over {limits.FILE_BYTES // limits.MIB} MiB", name, remedy="split it"
            )
        if len(text) > limits.NODES and count_events(text, name) > limits.NODES:
            raise YamlError(
                f"there are more than {limits.NODES:,} nodes", name, remedy="split the values"
            )

    def typed(self, event: Data) -> Data:
        if event.style == '"' and "/" in event.value:
            source = self.text[event.start_mark.index : event.end_mark.index]
            if "\\/" in source.replace("\\\\", ""):
                raise self.error("Helm does not know the escape \\/", event, remedy="write / alone")
        return super().typed(event)

    def scalar_key(self, event: Data) -> Data:
        key = self.typed(event)
        return self.with_dollar(key, event) if type(key) is str and "$" in key else key

    def number(self, value: float) -> float:
        return as_chart_sees(value)

    def with_dollar(self, value: str, event: Data) -> str:
        if not is_substitutable(value):
            return value
        start, end = event.start_mark.index, event.end_mark.index
        source = self.source[start:end]
        if "$" not in source:  # It is spelled with escapes, which substitution does not see.
            return Verbatim(value)
        if source != self.text[start:end] and not event.style:
            return AsWritten(source, "", f"\n {source}")
        before = self.source[start - event.start_mark.column : start]
        if not before.strip():
            source = f"\n{before}{source}"
        return AsWritten(value, event.style, re.sub(r"^&\S+ ", "", source))

    def add_merged(self, result: Map, merged: Map) -> None:
        result.update(merged)


def load_one(text: str, name: str) -> Data:
    """Parse the first document of a manifest's text."""
    return next(Reader(text, name).documents(), None)


def count_events(text: str, name: str) -> int:
    """Check the syntax in C, without building anything."""
    try:
        return int(CParser(text).raw_parse())
    except yaml.YAMLError as error:
        if (masked := go_dialect.masked(text)) != text:
            return count_events(masked, name)
        raise syntax_error(error, text, name) from None


def syntax_error(error: Data, text: str, name: str) -> YamlError:
    if isinstance(error, yaml.reader.ReaderError):
        number = text.encode()[: error.position].count(b"\n") + 1
        problem = f"YAML allows no control character, such as U+{error.character:04X} here"
        return YamlError(problem, name, line=number, remedy="remove it, or save the file as UTF-8")
    mark = error.problem_mark
    if "nesting depth" in error.problem:
        return YamlError(f"the nesting is deeper than {limits.DEPTH} levels", name, mark)
    problem = f"bad YAML: {error.problem}"
    if error.context_mark and error.context_mark.line != mark.line:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    lines = text[: mark.index].split("\n")[-2:]
    line = lines[-1] + text[mark.index :].partition("\n")[0]
    causes = [
        ("\t" in line[: len(line) - len(line.lstrip())], "indent with spaces, not tabs"),
        ("\xa0" in lines[0] + line, "retype the no-break space (U+00A0) on or above this line"),
        ("\ufeff" in line, "remove the byte order mark (U+FEFF) on this line"),
        ("\n<<<<<<< " in f"\n{text}", "resolve the merge conflict"),
        (line.startswith("```"), "remove the Markdown fence"),
        ("{{" in line, "put a value that holds {{ in quotes"),
    ]
    hint = next((hint for applies, hint in causes if applies), "")
    differs = "unexpected ':'" in error.problem or (
        "unknown escape" in error.problem and text.startswith("\\'", mark.index)
    )
    return (DialectError if differs else YamlError)(problem, name, mark, remedy=hint)
