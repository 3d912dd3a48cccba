"""Where ROS is missing, these tests are left out."""

from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("rclpy") else ["*.py"]


def _rig(tmp_path_factory):
    from nodes.rig import Rig

    rig = Rig(tmp_path_factory.mktemp("logs"))
    try:
        yield rig
    finally:
        rig.close()


rig = pytest.fixture(_rig, name="rig")
shared_rig = pytest.fixture(_rig, name="shared_rig", scope="module")
