"""Failures that a user can act on. Each message says what is wrong and how to go on."""

NO_SUCH_ID = "No learner has that id. Ids are text: 007 is not 7."


class ThresholdError(Exception):
    """Running again will not help until a person has changed something."""

    exit_code = 1

    def __init__(self, message: str, *, without_data: str | None = None) -> None:
        """Where `message` quotes a cell, `without_data` is its form for task logs and alerts."""
        super().__init__(message)
        self.without_data = without_data or message


class BadInput(ThresholdError):
    """A file, option or request cannot be used as given."""

    exit_code = 2


class Mismatch(BadInput):
    """A source lacks a table or a column, or its tables do not fit together."""


class Unfound(Mismatch):
    """A source lacks a table or a column, which a mapping could supply."""

    table = ""
    header: tuple[str, ...] = ()  # of the table, if it is there


class NotFound(BadInput):
    """It does not exist, or is not this person's to see."""


class Forbidden(BadInput):
    """This person's role does not allow it."""


class Stale(BadInput):
    """Somebody else has acted since the page was opened."""


class Unusable(BadInput):
    """A value in a form names nothing that could be meant."""


class BadDate(Unusable):
    """A snooze cannot end then."""


class Refused(ThresholdError):
    """No decision is in force, or tonight breaks its limits."""

    exit_code = 3


class CheckFailed(ThresholdError):
    """The data cannot support tonight's scores."""

    exit_code = 4


class Superseded(ThresholdError):
    def __init__(self) -> None:
        super().__init__("Other data was loaded while this night ran, so it was not published. Run it again.")


class Unavailable(ThresholdError):
    """The database could not be reached. This is the one failure that is worth retrying."""


def with_afterword(message: str, afterword: str) -> str:
    """After a mapping to paste, which is a paragraph of its own, it is a comment."""
    return f"{message}\n# {afterword}" if "\n\n[tables." in message else f"{message} {afterword}"


def stated(text: str, what: str) -> str:
    """A name or a reason, which goes on the record and so cannot be blank."""
    if not text.strip():
        raise BadInput(f"{what} must not be blank.")
    return text.strip()
