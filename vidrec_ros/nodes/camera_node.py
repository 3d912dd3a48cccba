"""What the tracker and the recognizer share: a lifecycle node that reads a camera."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame
from vidrec_ros.nodes.health import ERROR, OK, Health
from vidrec_ros.nodes.inputs import Input, image_offers
from vidrec_ros.nodes.node_settings import InputSettings
from vidrec_ros.nodes.parameters import Parameters
from vidrec_ros.nodes.process import TICK, wall_timer
from vidrec_ros.nodes.waiting import Waiting, WaitingRoom
from vidrec_ros.recognition.recognizer import MAX_GAP_NS
from vidrec_ros.recordings.streams import NO_PICTURE, ImageStream
from vidrec_ros.runtime import use_one_thread
from vidrec_ros.tf.buffer import frame_name, stamp_of

POLL = 0.004  # seconds between tries while a frame waits
Transition = Callable[[Any, LifecycleState], TransitionCallbackReturn]


def reporting(transition: Transition) -> Transition:
    """rclpy swallows what a transition raises. This keeps the cause, and the node in its state, to be tried again."""

    @wraps(transition)
    def reported(node: CameraNode, state: LifecycleState) -> TransitionCallbackReturn:
        node.failure = ""
        try:
            return transition(node, state)
        except Exception as error:
            node.failure = f"could not {transition.__name__.removeprefix('on_')}: {type(error).__name__}: {error}"
            node.health.report("transition", node.failure, ERROR)
            return TransitionCallbackReturn.FAILURE

    return reported


class CameraNode(LifecycleNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        use_one_thread()
        self.health = Health(self)
        self.parameters = Parameters(self, name, self._parameters_changed)
        self.inputs: dict[str, Input] = {}  # empty unless the node is active
        self.failure = ""  # of the last lifecycle transition
        self.room = WaitingRoom(needs_tracks=False)
        self._last_stamp: int | None = None
        self._processed_ns = 0
        self._poll = wall_timer(self, POLL, self.step)
        self._poll.cancel()
        wall_timer(self, TICK, self._tick)

    def autostart(self) -> None:
        if self.parameters[InputSettings].autostart and self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
            self.trigger_activate()

    @reporting
    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self.open_inputs()
            self.restart()
        except Exception:
            self.close_inputs()
            raise
        self.health.summary = "OK"
        return TransitionCallbackReturn.SUCCESS

    @reporting
    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.close_inputs()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_deactivate

    def open_inputs(self) -> None:
        settings, name = self.parameters[InputSettings], self.resolve_topic_name("image")
        self.inputs["image"] = Input(self, image_offers(name, settings.transport), self.step, settings.reliability)
        self._stream = ImageStream()
        self.room, self._last_stamp = WaitingRoom(needs_tracks=False), None

    def reopen_inputs(self) -> None:
        if self.inputs:
            self.close_inputs()
            self.open_inputs()
            self.restart()

    def step(self) -> None:
        """Take in what has arrived, and process one frame. The poll comes back for the rest."""
        if self.inputs:
            self.receive()
            if waiting := self.room.pop(self.is_ready):
                self._process_safely(waiting)
        if self.inputs and self.room.paired:
            self._poll.reset()
        else:
            self._poll.cancel()

    def receive(self) -> None:
        for image in [image for message in self.inputs["image"].take() for image in self._stream.unpack(message)]:
            stamp = stamp_of(image)
            if stamp == self._last_stamp:
                self.health.counts["frames repeated"] += 1
                self.health.report("repeated", "images repeat their stamp and are ignored; check the camera's driver")
                continue
            if self._last_stamp is not None and stamp < self._last_stamp:
                self.time_went_back()
            self._last_stamp = stamp
            self.admit(Waiting(stamp, image, time.monotonic()))

    def admit(self, waiting: Waiting) -> None:
        self.room.add_image(waiting)

    def _process_safely(self, waiting: Waiting) -> None:
        if waiting.stamp_ns - self._processed_ns > MAX_GAP_NS:
            self.restart()
        self._processed_ns = waiting.stamp_ns
        try:
            frame_id = frame_name(waiting.image.header.frame_id)
            self.process(Frame(self._stream.decode(waiting.image), waiting.stamp_ns, frame_id=frame_id), waiting)
            self.health.counts["frames processed"] += 1
        except VidrecError as error:
            self.health.counts["frames refused"] += 1
            self.health.report("refused", f"a frame was refused: {error}")
        except Exception:  # a fault that one frame brings out must not blind the robot for good
            self.health.report("fault", f"internal fault; please report it: {traceback.format_exc()}", ERROR)
            self.restart()

    def _tick(self) -> None:
        if self.inputs:
            for source in self.inputs.values():
                source.connect()
            self._check_images()
        else:
            self.health.summary = "not active"
        if self.failure:
            self.health.report("transition", self.failure, ERROR)
        self.check()
        if dropped := self.room.count_dropped():
            self.health.counts["frames dropped"] += dropped
            self.health.report("dropped", "frames dropped: they come faster than they can be processed")
        self.health.publish()

    def _check_images(self) -> None:
        images = self.inputs["image"]
        if images.silent:
            self.health.report("image", f"no images: {images.why_silent()}")
        elif self._stream.stalled:
            self.health.report("image", f"no images: {NO_PICTURE}")
        if lost := images.count_lost():
            self.health.counts["frames lost"] += lost
            advice = "give the camera's driver config/fastdds_large_images.xml, or use compressed images"
            self.health.report("lost", f"frames lost on their way here; {advice}")
        if skipped := self._stream.count_skipped():
            self.health.counts["frames refused"] += skipped
            self.health.report("video", f"frames were skipped: {NO_PICTURE}")

    def close_inputs(self) -> None:
        while self.inputs:
            self.inputs.popitem()[1].close()

    def _parameters_changed(self, names: set[str]) -> None:
        self.reconfigure(names)
        if names & {"transport", "reliability", "own_tracker"}:
            self.reopen_inputs()

    def process(self, frame: Frame, waiting: Waiting) -> None:
        raise NotImplementedError

    def restart(self) -> None:
        """Forget earlier frames."""
        raise NotImplementedError

    def reconfigure(self, names: set[str]) -> None:
        """Take up the parameters of these names, or raise VidrecError and change nothing."""
        raise NotImplementedError

    def time_went_back(self) -> None:
        self.health.counts["jumps back in time"] += 1
        self.health.report("time", "the images' stamps went back, so tracking starts anew", OK)
        self.restart()

    def is_ready(self, waiting: Waiting) -> bool:
        return True

    def check(self) -> None:
        """Report the problems that stand."""
