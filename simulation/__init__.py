"""A robot cell in MuJoCo, for `make pick` and its benchmark. It is no part of the installed package."""

import os

os.environ.setdefault("MUJOCO_GL", "egl")  # no display is needed
