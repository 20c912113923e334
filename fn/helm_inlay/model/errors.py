"""The one error type, and the list that lets a run report all of its errors."""

from __future__ import annotations

from collections.abc import Callable, Iterable


class InlayError(Exception):
    """A problem that the user can fix. Callers add context as it travels outward.

    `public` says that the text quotes no input data. Any other text is withheld when the
    layer has read a secret.
    """

    def __init__(self, problem: str, where: str = "", *, public: bool = False) -> None:
        super().__init__(problem)
        self.problem = problem
        self.where = where
        self.public = public
        self.release = ""
        self.layer = ""

    def at(self, *, release: str = "", layer: str = "", where: str = "") -> InlayError:
        """Fill in the context that is still missing."""
        self.release = self.release or release
        self.layer = self.layer or layer
        self.where = self.where or where
        return self

    def __str__(self) -> str:
        release = self.release and f"release {self.release}"
        return ": ".join(part for part in (release, self.layer, self.where, self.problem) if part)


class AbsentError(InlayError):
    """A file, object, key or path does not exist: the only thing that `optional` skips."""

    def __init__(self, problem: str, where: str = "") -> None:
        super().__init__(problem, where, public=True)


class RunError(Exception):
    """Every error of a run, or of one of its steps."""

    def __init__(self, errors: Iterable[InlayError]) -> None:
        self.errors = list({str(error): error for error in errors}.values())
        super().__init__("\n".join(map(str, self.errors)))


def errors_of(failure: InlayError | RunError) -> list[InlayError]:
    return failure.errors if isinstance(failure, RunError) else [failure]


class Collect:
    """A context that adds its failure to `errors` and goes on, so that a run reports them all."""

    def __init__(self, errors: list[InlayError], locate: Callable[[], str], **context: str) -> None:
        self.errors = errors
        self.locate = locate
        self.context = context

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, failure: BaseException | None, __: object) -> bool:
        if not isinstance(failure, InlayError | RunError):
            return False
        for error in errors_of(failure):
            self.errors.append(error.at(**self.context, where=error.where or self.locate()))
        return True


def suggestion(name: str, known: Iterable[str]) -> str:
    """`; did you mean X?` when one of `known` is close to `name`, else nothing."""
    from difflib import get_close_matches

    by_lower = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), by_lower, n=1)
    return f"; did you mean '{by_lower[close[0]]}'?" if close else ""
