"""This sums up what is too long to read field by field: the schemas of CRDs, and the images."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from helm_inlay.charts.render.post_render import ChartObject
from helm_inlay.model.data import Data, Map, get, leaves, put, same
from helm_inlay.model.typed_fields import listed


class ImageChange(NamedTuple):
    """This is an image that a release starts or stops using. The side that lacks it is empty."""

    old: str
    new: str


def image_changes(old: Iterable[ChartObject], new: Iterable[ChartObject]) -> list[ImageChange]:
    """List the images that only one revision has. Those with one last name are paired."""
    was, now = ({image for one in side for image in _images_of(one.data)} for side in (old, new))
    found = []
    for name in sorted(set(map(_last_name, was ^ now))):
        gone, come = (
            sorted(image for image in side if _last_name(image) == name)
            for side in (was - now, now - was)
        )
        found += [ImageChange(*pair) for pair in zip_longest(gone, come, fillvalue="")]
    return found


def with_schemas_summed_up(old: Map | None, new: Map | None) -> tuple[Map | None, Map | None]:
    """Replace each schema of a CRD by one line, which says how many of its settings differ."""
    if not new or new.get("kind") != "CustomResourceDefinition":
        return old, new
    was, now = _schemas(old or {}), _schemas(new)
    before = {name: _size(schema) for name, schema in was.items()}
    after = {name: _size(schema) + _tally(was.get(name), schema) for name, schema in now.items()}
    return old and _with_schemas(old, before), _with_schemas(new, after)


def _schemas(crd: Map) -> dict[str, Data]:
    versions = listed(crd.get("spec"), "versions")
    return {str(one.get("name")): one.get("schema") for one in versions if isinstance(one, dict)}


def _with_schemas(crd: Map, schemas: dict[str, str]) -> Map:
    versions = [
        {**one, "schema": schemas[str(one.get("name"))]} if isinstance(one, dict) else one
        for one in listed(crd.get("spec"), "versions")
    ]
    return dict(put(crd, ("spec", "versions"), versions)) if versions else crd


def _size(schema: Data) -> str:
    return f"{len(list(leaves(schema)))} entries"


def _tally(old: Data, new: Data) -> str:
    if old is None or same(old, new):
        return ""
    was, now = dict(leaves(old)), dict(leaves(new))
    kinds = Counter(added=len(now.keys() - was.keys()), removed=len(was.keys() - now.keys()))
    kinds["changed"] = sum(not same(was[path], now[path]) for path in was.keys() & now.keys())
    return f" ({', '.join(f'{number} {kind}' for kind, number in kinds.items() if number)})"


def _images_of(data: Map) -> Iterator[str]:
    """Only a `spec` names images that run, and that keeps the content of Secrets out too."""
    if data.get("kind") != "CustomResourceDefinition":
        yield from _images_in(get(data, ("spec",)))


def _images_in(data: Data) -> Iterator[str]:
    if isinstance(data, dict) and data.get("kind") != "Secret":
        if isinstance(image := data.get("image"), str) and image:
            yield image
        data = list(data.values())
    if isinstance(data, list):
        for item in data:
            yield from _images_in(item)


def _last_name(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[0]
