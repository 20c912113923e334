"""These are the errors that a user sees. They all derive from `UserError`."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from helm_inlay.model.location import Location


class UserError(Exception):
    """This is the root of all problems that the user can fix: an `InlayError`, or a `RunError`."""

    @property
    def errors(self) -> list[InlayError]:
        """These are the single problems that it stands for."""
        raise NotImplementedError

    def copy(self) -> UserError:
        """Copy it for one of several callers, each of which adds its own context."""
        raise NotImplementedError


class InlayError(UserError):
    """This is one problem that the user can fix. Callers add context as it travels outward.

    `reason` says what is wrong, and `remedy` what to do. `public` says that neither quotes input
    data: any other text is withheld when the layer has read a secret.
    """

    def __init__(
        self, reason: str, where: str = "", *, remedy: str = "", public: bool = False
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.remedy = remedy
        self.where = Location.of(where)
        self.public = public
        self.scope = ""  # This names the revision, cluster or Kustomization.
        self.release = ""
        self.layer = ""

    @property
    def errors(self) -> list[InlayError]:
        return [self]

    def at(
        self, *, scope: str = "", release: str = "", layer: str = "", where: str = ""
    ) -> InlayError:
        """Fill in the context that is still missing. An outer scope goes before an inner one."""
        self.scope = ": ".join(filter(None, (scope, self.scope)))
        self.release = self.release or release
        self.layer = self.layer or layer
        self.where = self.where or Location.of(where)
        return self

    def copy(self) -> InlayError:
        twin = Exception.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def required(self, subject: str = "") -> InlayError:
        """Return the same problem as one that `optional` cannot skip."""
        reason = f"{subject}: {self.reason}" if subject else self.reason
        return InlayError(reason, self.where, remedy=self.remedy, public=True)

    @property
    def message(self) -> str:
        return "; ".join(filter(None, (self.reason, self.remedy)))

    def __str__(self) -> str:
        release = self.release and f"release {self.release}"
        return ": ".join(filter(None, (self.scope, release, self.layer, self.where, self.message)))


class TextError(InlayError):
    """This is a problem at one `line` of the text called `name`, or in all of it if that is 0."""

    def __init__(self, reason: str, name: str, line: int = 0, *, remedy: str = "") -> None:
        super().__init__(reason, Location(name, line), remedy=remedy)
        self.line = line

    def moved_to(self, where: str) -> InlayError:
        """Return the same problem at its place in the file that holds the text."""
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


class RefusedByFluxError(InlayError):
    """Flux itself would refuse a release's chart. `check` makes a `flux` finding of this.

    `where` is the line to edit. Without one, the finding is at the release's `chart` or `chartRef`.
    """


class RunError(UserError):
    """These are all the problems of a run, or of one of its steps, each of them once."""

    def __init__(self, errors: Iterable[InlayError]) -> None:
        self._errors = list({str(error): error for error in errors}.values())
        super().__init__("\n".join(map(str, self._errors)))

    @property
    def errors(self) -> list[InlayError]:
        return self._errors

    def copy(self) -> RunError:
        twin = Exception.__new__(type(self))
        twin.args = self.args
        vars(twin).update(vars(self), _errors=[error.copy() for error in self._errors])
        return twin


class Collect:
    """This context manager adds a failure to `errors` and goes on, so that a run reports all."""

    def __init__(self, errors: list[InlayError], locate: Callable[[], str], **context: str) -> None:
        self.errors = errors
        self.locate = locate
        self.context = context

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, failure: BaseException | None, __: object) -> bool:
        if not isinstance(failure, UserError):
            return False
        for error in failure.errors:
            self.errors.append(error.at(**self.context, where=error.where or self.locate()))
        return True


def cannot_follow(reason: str, remedy: str = "") -> InlayError:
    """Return the error for a layer whose `follow` could give other values than a live read."""
    remedy = ", or ".join(filter(None, (remedy, "remove `follow`")))
    return InlayError(f"cannot follow: {reason}", remedy=remedy, public=True)


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return `did you mean X?` if one of `known` is close to `name`, or else nothing."""
    from difflib import get_close_matches

    by_lower = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), by_lower, n=1)
    return f"did you mean '{by_lower[close[0]]}'?" if close else ""
