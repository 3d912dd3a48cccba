"""Why TF gives no transform."""

from vidrec_ros.errors import VidrecError


class TransformError(VidrecError):
    """TF cannot give this transform."""


class TransformPending(TransformError):
    """The frames are linked, but TF has not yet reached this time."""


class TransformConflict(TransformError):
    """TF gives two answers."""
