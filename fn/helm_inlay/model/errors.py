"""The one error type, and the list that lets a run report all of its errors."""

from __future__ import annotations

from collections.abc import Callable, Iterable


class InlayError(Exception):
    """A problem that the user can fix. Callers add context as it travels outward.

    `reason` says what is wrong, and `remedy` what to do. `public` says that neither quotes input
    data: any other text is withheld when the layer has read a secret.
    """

    def __init__(
        self, reason: str, where: str = "", *, remedy: str = "", public: bool = False
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.remedy = remedy
        self.where = where
        self.public = public
        self.scope = ""  # the revision, cluster or Kustomization
        self.release = ""
        self.layer = ""

    def at(
        self, *, scope: str = "", release: str = "", layer: str = "", where: str = ""
    ) -> InlayError:
        """Fill in the context that is still missing. An outer scope goes before an inner one."""
        self.scope = ": ".join(filter(None, (scope, self.scope)))
        self.release = self.release or release
        self.layer = self.layer or layer
        self.where = self.where or where
        return self

    def copy(self) -> InlayError:
        """For a failure that several callers meet, each of which adds its own context."""
        twin = Exception.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def required(self, subject: str = "") -> InlayError:
        """The same problem, as one that `optional` cannot skip."""
        reason = f"{subject}: {self.reason}" if subject else self.reason
        return InlayError(reason, self.where, remedy=self.remedy, public=True)

    @property
    def message(self) -> str:
        return "; ".join(filter(None, (self.reason, self.remedy)))

    def __str__(self) -> str:
        release = self.release and f"release {self.release}"
        return ": ".join(filter(None, (self.scope, release, self.layer, self.where, self.message)))


class TextError(InlayError):
    """A problem at a `line` of the text called `name`, or with all of it if that is 0."""

    def __init__(self, reason: str, name: str, line: int = 0, *, remedy: str = "") -> None:
        super().__init__(reason, f"{name}:{line}" if line else name, remedy=remedy)
        self.line = line

    def moved_to(self, where: str) -> InlayError:
        """For a text that stands inside a file."""
        return InlayError(self.reason, where, remedy=self.remedy)


class AbsentError(InlayError):
    """A file, object, key or path does not exist: the only thing that `optional` skips."""

    def __init__(
        self, reason: str, where: str = "", *, remedy: str = "", offer_optional: bool = False
    ) -> None:
        super().__init__(reason, where, remedy=remedy, public=True)
        self.offer_optional = offer_optional

    @property
    def message(self) -> str:
        return super().message + (", or set `optional: true`" if self.offer_optional else "")


class RunError(Exception):
    """Every error of a run, or of one of its steps."""

    def __init__(self, errors: Iterable[InlayError]) -> None:
        self.errors = list({str(error): error for error in errors}.values())
        super().__init__("\n".join(map(str, self.errors)))


def errors_of(failure: InlayError | RunError) -> list[InlayError]:
    return failure.errors if isinstance(failure, RunError) else [failure]


def copy_of(failure: InlayError | RunError) -> RunError:
    return RunError(error.copy() for error in errors_of(failure))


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
    """`did you mean X?` when one of `known` is close to `name`, else nothing."""
    from difflib import get_close_matches

    by_lower = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), by_lower, n=1)
    return f"did you mean '{by_lower[close[0]]}'?" if close else ""
