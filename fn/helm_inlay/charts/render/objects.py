"""This gives the objects that helm-controller would apply for a release."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from helm_inlay.charts.render.helm import HelmOutput, Renderer, by_template
from helm_inlay.charts.render.install import Install, Verdict
from helm_inlay.charts.render.post_render import (
    HOOK,
    ChartObject,
    RefusedError,
    post_rendered,
    with_metadata,
)
from helm_inlay.model.data import Data, Map
from helm_inlay.yamlio.load import Reader, ValuesReader


class Rendered(NamedTuple):
    """These are all of a release's objects. `assumptions` say what the cluster was taken to be."""

    objects: list[ChartObject]
    assumptions: list[str]


class Rendering(NamedTuple):
    """A rendering holds a release's `objects`, and the means to `render` it with other values.

    If it `is_unsure`, the chart reads something that only the cluster has.
    """

    render: Renderer
    objects: list[ChartObject]
    is_unsure: bool


@dataclass
class RenderedVerdict(Verdict):
    """This is the verdict on a release that renders, whose objects can then be validated."""

    rendering: Rendering = field(kw_only=True)


def release_objects(install: Install, output: HelmOutput) -> list[ChartObject]:
    """Turn what a `Renderer` gives into the release's manifest and then its hooks.

    Raises `RefusedError` if Helm has failed, or if helm-controller would.
    """
    if not output.succeeded:
        raise RefusedError(f"helm template fails: {output.text}")
    steps = install.post_rendering
    manifest: list[ChartObject] = []
    hooks: list[ChartObject] = []
    for template, text in _documents(output.text, steps.strategy):
        reader = _RepeatFindingReader(text, template)
        for one in _objects_in(reader):
            if one.hooks and steps.strategy == "nohooks":
                hooks += _objects_in(ValuesReader(text, template))
            elif reader.repeated:
                marked = one._replace(repeated_key=reader.repeated[0], text=f"{text}\n")
                (hooks if one.hooks else manifest).append(marked)
            else:
                (hooks if one.hooks else manifest).append(one)
    if steps.strategy == "nohooks":
        return post_rendered(manifest, steps) + hooks
    if steps.strategy == "separate":
        return post_rendered(manifest, steps) + post_rendered(hooks, steps)
    return post_rendered(manifest + hooks, steps)


def release_crds(install: Install, output: HelmOutput) -> list[ChartObject]:
    """Return the CRDs in `crds/` of the chart and its enabled subcharts. They are slow to parse.

    helm-controller applies these first, and does not post-render them. `output` has them only if
    it was rendered `with_crds`.
    """
    return [
        with_metadata(one, "labels", install.post_rendering.origin_labels)
        for file, text in by_template(output.crds)
        for one in _objects_in(Reader(text, file))
        if one.data.get("kind") == "CustomResourceDefinition" and one.name
    ]


def _documents(output: str, strategy: str) -> list[tuple[str, str]]:
    """Return each template's documents as Helm hands them to a post-renderer.

    `helm template` adds a line break to each, which would become part of a `|` text at its end.
    Helm 3, which leaves no empty line between documents, post-renders them with that line break.
    """
    documents = by_template(output)
    if not any(text.endswith("\n\n") for _, text in documents):
        return documents
    result = []
    later: set[tuple[str, bool]] = set()
    for template, text in reversed(documents):
        is_hook = HOOK in text
        if (template, is_hook) in later and strategy != "combined":
            text = text.rstrip()  # Helm joins a template's documents, and cuts them apart again.
        elif is_hook or any(not was_hook for _, was_hook in later):
            # `helm template` trims the manifest's last document, so that one keeps the line break.
            text = text.removesuffix("\n")
        later.add((template, is_hook))
        result.append((template, text))
    return result[::-1]


def _objects_in(reader: Reader) -> Iterator[ChartObject]:
    documents = (each for each in reader.documents() if each and isinstance(each, dict))
    return (ChartObject(reader.name, data) for data in documents)


class _RepeatFindingReader(Reader):
    """This reader lists, as `repeated`, the keys that one map has more than once."""

    def __init__(self, text: str, name: str) -> None:
        super().__init__(text, name)
        self.plain_keys = {}
        self.repeated: list[str] = []
        self._keys_of_open_maps: list[set[str]] = []

    def mapping(self, depth: int) -> Map:
        self._keys_of_open_maps.append(set())
        try:
            return super().mapping(depth)
        finally:
            self._keys_of_open_maps.pop()

    def key(self, event: Data, depth: int) -> Data:
        key = super().key(event, depth)
        self.plain_keys.clear()  # The reader would not ask again about a key that it remembers.
        if isinstance(key, str):
            if key in self._keys_of_open_maps[-1]:
                self.repeated.append(key)
            self._keys_of_open_maps[-1].add(key)
        return key
