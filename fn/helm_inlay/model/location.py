"""This is the type for the place where something is written."""

from __future__ import annotations


class Location(str):
    """A location is a file and one of its lines. It is also its own text, `file:line`.

    Where there is no file, `file` is what we call the text, such as `ConfigMap apps/shop key a`.
    `line` counts from 1, and is 0 if it is not known. `NOWHERE` is empty, and so false.
    """

    file: str
    line: int

    def __new__(cls, file: str = "", line: int = 0) -> Location:
        location = super().__new__(cls, f"{file}:{line}" if line else file)
        location.file, location.line = file, line
        return location

    @classmethod
    def of(cls, place: str) -> Location:
        """The place itself if it is a location, and otherwise a location with no line."""
        return place if isinstance(place, Location) else cls(place)


NOWHERE = Location()
