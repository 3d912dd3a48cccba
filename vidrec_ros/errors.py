"""The errors that users are meant to read."""


class VidrecError(Exception):
    """Bad input. The message is one line: the file, the cause and the way out."""


class Cancelled(VidrecError):
    """Raised by a progress callback to stop teaching."""


class NoWeights(VidrecError):
    """A network cannot be had, which is no fault of any one class."""
