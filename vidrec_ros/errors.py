"""The errors that users are meant to read."""

from typing import Any


class VidrecError(Exception):
    """Bad input. The message is one line: the file, the cause and the way out."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent between processes without calling `__init__`, whose arguments differ between subclasses."""
        return _rebuilt, (type(self), self.args), vars(self)


def _rebuilt(kind: type[VidrecError], args: tuple[Any, ...]) -> VidrecError:
    return kind.__new__(kind, *args)


class Cancelled(VidrecError):
    """Raised by a progress callback to stop teaching."""


class NoWeights(VidrecError):
    """A network cannot be had, which is no fault of any one class."""


class JobLost(VidrecError):
    """A cluster has given up on a job."""
