"""The driver and the real nodes, on a ROS domain of their own."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from simulation.arm import GRIPPER
from simulation.driver import IMAGE, INFO, Driver
from vidrec_ros.errors import VidrecError

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples" / "pick.py"


class Cell:
    def __init__(self, folder: Path, with_depth: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._nodes: dict[str, subprocess.Popen[bytes]] = {}
        _keep_to_this_host()
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        self.driver = Driver(with_depth, self._check)

    def close(self) -> None:
        self.driver.close()
        self.driver.node.destroy_node()
        rclpy.shutdown()

    @contextmanager
    def running(self, executable: str, *remappings: str, **parameters: Any) -> Iterator[None]:
        given = self._folder / f"{executable}.yaml"
        given.write_text(json.dumps({"/**": {"ros__parameters": parameters}}))
        rules = [word for rule in remappings for word in ("-r", rule)]
        with (self._folder / f"{executable}.log").open("w") as log:
            command = [executable, "--ros-args", "--params-file", str(given), *rules]
            self._nodes[executable] = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT)
        try:
            yield
        finally:
            process = self._nodes.pop(executable)
            process.terminate()
            process.wait()

    @contextmanager
    def recognizing(self, model: Path) -> Iterator[None]:
        """Its search runs in the frame, so that what it finds does not depend on the computer's speed."""
        settings = {"use_sim_time": True, "own_tracker": True, "background_search": False, "tf_timeout": 0.5}
        cameras = f"image:={IMAGE}", f"camera_info:={INFO}"
        table = [0.0, 0.0, 1.0, 0.0]
        with self.running("recognizer", *cameras, model=str(model), support_plane=table, **settings, **asdict(GRIPPER)):
            self.driver.spin_until(lambda: self.driver.is_heard)
            yield

    def _check(self) -> None:
        for executable, process in self._nodes.items():
            if process.poll() is not None:
                raise VidrecError(f"the {executable} has ended; see {self._folder / executable}.log")


def _keep_to_this_host() -> None:
    """No real robot may hear the simulated arm's commands."""
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(30 + os.getpid() % 70))
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    is_fast_dds_2 = os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")
    variable = "FASTRTPS_DEFAULT_PROFILES_FILE" if is_fast_dds_2 else "FASTDDS_DEFAULT_PROFILES_FILE"
    os.environ[variable] = str(ROOT / "config" / "fastdds_large_images.xml")
