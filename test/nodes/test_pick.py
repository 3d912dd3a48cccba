"""examples/pick.py against a real recognizer, in the simulated cell."""

import os
from contextlib import closing
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(not find_spec("mujoco"), reason="`make simulator` installs MuJoCo")


def test_the_example_takes_the_carton_and_touches_nothing_else(model_path, tmp_path):
    from simulation.cell import Cell
    from simulation.demo import clear_table
    from simulation.items import item_of
    from simulation.scenes import arranged
    from vidrec_ros.synthetic import can, carton

    scene = arranged("upright", [item_of(carton()), item_of(can())], np.random.default_rng(0))
    with patch.dict(os.environ), closing(Cell(tmp_path, with_depth=True)) as cell:  # the cell sets its ROS domain
        record = clear_table(cell, model_path, scene, "carton", "--count", "1")
    assert (record.delivered, record.touched, record.hit_table) == (["carton"], {"carton"}, False)
    assert "Traceback" not in (tmp_path / "recognizer.log").read_text()


def test_the_referee_sees_a_hit_on_the_table_and_a_grip_that_holds_nothing():
    from simulation.items import item_of
    from simulation.scenes import CENTRE, alone
    from simulation.world import HOME, Record, World
    from vidrec_ros.geometry import rigid
    from vidrec_ros.synthetic import can

    world = World(alone(item_of(can())))
    assert not world.move(rigid(HOME[:3, :3], (3, 0, 0.3)))
    assert world.grip(0) < 0.001
    world.grip(0.1)
    assert world.record == Record(attempted=True)
    assert world.move(rigid(HOME[:3, :3], CENTRE - (0.25, 0, 0.002)))
    assert world.record == Record(attempted=True, hit_table=True)
