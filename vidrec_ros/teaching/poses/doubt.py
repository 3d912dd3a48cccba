"""The kind of doubt that blames the cameras' poses, and not the object or its outlines."""


class PoseDoubt(str):
    """Recovered cameras that raise one are given up."""
