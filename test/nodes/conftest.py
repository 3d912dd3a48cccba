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


@pytest.fixture(scope="module")
def live(shared_rig, model_path, tmp_path_factory):
    """A recognizer that looks at a carton and a mug."""
    from nodes.carton_and_mug import watched_by_a_recognizer

    return watched_by_a_recognizer(shared_rig, model_path, tmp_path_factory.mktemp("served"))


@pytest.fixture
def camera(live):
    from nodes.carton_and_mug import both_graspable

    live.camera.with_tf = live.camera.with_info = True
    live.camera.until(both_graspable)
    return live.camera
