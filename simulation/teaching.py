"""The arm circles each item and records a bag, and the real trainer learns them."""

from __future__ import annotations

import io
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.action import ActionClient
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from vidrec_ros.action import Train

from simulation.arm import TOOL_FROM_CAMERA
from simulation.cell import Cell
from simulation.driver import Driver
from simulation.items import Item
from simulation.scenes import alone
from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Pose, pose_from_quaternion, quaternion_of
from vidrec_ros.nodes.discovery import wait_for_discovery

STOPS = 48
DISTANCES, ZENITHS = (0.3, 0.45), (10, 66)  # metres and degrees
PAUSE = 0.1  # seconds at rest, before and after a picture


def teach(cell: Cell, items: Sequence[Item], model: Path) -> None:
    """A class that is refused is left out of the model."""
    data = model.with_suffix("")
    shutil.rmtree(data, ignore_errors=True)
    model.unlink(missing_ok=True)
    for item in items:
        print(f"Circling the {item.name}", flush=True)
        cell.driver.set_up(alone(item), np.random.default_rng(0))
        _record(cell.driver, _orbit(item, cell.driver.world.pose_of(0)), data / item.name / "orbit")

    print("Teaching", flush=True)
    with cell.running("trainer", data_folders=[str(data)], model_folder=str(model.parent)):
        client, spin_until = ActionClient(cell.driver.node, Train, "train"), cell.driver.spin_until
        spin_until(lambda: wait_for_discovery(client, cell.driver.node.executor, timeout=1.0))
        sent = client.send_goal_async(Train.Goal(data=str(data), model=model.name))
        spin_until(sent.done)
        done = sent.result().get_result_async()
        spin_until(done.done)
        client.destroy()
    result = done.result().result
    print(result.report, result.message, sep="\n", flush=True)
    if not result.classes:
        raise VidrecError(f"nothing was taught: {result.message}")


def _orbit(item: Item, pose: Pose) -> list[Pose]:
    distance = np.clip(2 * np.linalg.norm(np.ptp(item.corners, axis=0)), *DISTANCES)
    options: dict[str, Any] = {"centre": pose[:3, 3], "distance": distance, "zenith": ZENITHS}
    options["camera-in-tool"] = [*TOOL_FROM_CAMERA[:3, 3], *quaternion_of(TOOL_FROM_CAMERA)]
    words = []
    for name, values in options.items():
        words += [f"--{name}", *(f"{value:.6f}" for value in np.ravel(values))]
    table = subprocess.check_output(["vidrec", "orbit", "--count", str(STOPS), *words], text=True)
    return [pose_from_quaternion(row[:3], row[3:]) for row in np.loadtxt(io.StringIO(table), delimiter=",", skiprows=1)]


def _record(driver: Driver, stops: list[Pose], path: Path) -> None:
    """What `ros2 bag record` would keep of a camera that is triggered at each stop."""
    path.parent.mkdir(parents=True)
    types, connections = get_typestore(Stores.ROS2_JAZZY), {}
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:

        def write(topic: str, message: Any) -> None:
            if topic not in connections:
                kind = f"{type(message).__module__.partition('.')[0]}/msg/{type(message).__name__}"
                connections[topic] = bag.add_connection(topic, kind, typestore=types)
            bag.write(connections[topic], driver.now_ns, serialize_message(message))

        def step() -> None:
            watching()
            write("/tf", driver.arm_link())

        write("/tf_static", driver.mounting())
        watching, driver.on_step = driver.on_step, step
        for stop in stops:
            if driver.world.move(stop):
                driver.world.wait(PAUSE)
                for topic, message in driver.frame().items():
                    if topic != "/tf":
                        write(topic, message)
                driver.world.wait(PAUSE)
        driver.on_step = watching
