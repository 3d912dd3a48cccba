"""The `tracker` executable: images in, trajectories out."""

from __future__ import annotations

import secrets

from vidrec_ros.frame import Frame
from vidrec_ros.msg import FeatureTracks
from vidrec_ros.nodes.camera_node import CameraNode
from vidrec_ros.nodes.messages import tracks_message
from vidrec_ros.nodes.process import run
from vidrec_ros.nodes.waiting import Waiting
from vidrec_ros.settings import TrackerSettings
from vidrec_ros.tracking.klt import Tracker


class TrackerNode(CameraNode):
    def __init__(self) -> None:
        super().__init__("tracker")
        self._tracks = self.create_publisher(FeatureTracks, "feature_tracks", 5)
        self.autostart()

    def restart(self) -> None:
        self._tracker, self._run_id = Tracker(self.parameters[TrackerSettings]), secrets.randbits(63)

    def reconfigure(self, names: set[str]) -> None:
        self.restart()

    def process(self, frame: Frame, waiting: Waiting) -> None:
        self._tracks.publish(tracks_message(self._tracker.update(frame), frame, self._run_id))


def main() -> None:
    run(TrackerNode)
