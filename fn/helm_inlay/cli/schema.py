"""`helm-inlay schema` prints the JSON Schema of HelmValues."""

from __future__ import annotations

import json
from argparse import Namespace

from helm_inlay.model.spec import HelmValues
from helm_inlay.model.struct import json_schema


def run(_: Namespace) -> int:
    head = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "HelmValues",
        "description": "Where helm-inlay takes a HelmRelease's values from.",
    }
    print(json.dumps({**head, **json_schema(HelmValues)}, indent=2))
    return 0
