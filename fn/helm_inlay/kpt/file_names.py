"""This module names the files that the function adds to a package."""

from __future__ import annotations

import os
import re

from helm_inlay.krm.item import Item

RECORD_ENDING = ".inlay.yaml"
RELEASE_ENDING = ".release.yaml"
SECRET_ENDING = ".inlay-secret.yaml"


def file_for(item: Item, folder: str, ending: str) -> str:
    """Return a path in `folder` that is named after the object's namespace and name."""
    return os.path.join(folder, re.sub(r"[^\w.-]+", "_", item.id).strip("._") + ending)
