"""Runs a node as a process."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Callable

import rclpy
from rclpy.action import ActionServer
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rclpy.timer import Timer

from vidrec_ros.errors import VidrecError
from vidrec_ros.runtime import keep_freed_memory

TICK = 0.2  # seconds between a node's looks at the graph and at its own health


def run(make_node: Callable[[], Node]) -> None:
    """Spin until a signal comes or a callback raises SystemExit. Never returns."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    # rclpy's own handlers shut the context down under a running callback, which ends in a traceback.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    keep_freed_memory()
    sys.setswitchinterval(0.0003)  # how long another thread may keep a frame waiting for the interpreter
    executor, status = SingleThreadedExecutor(), 0
    try:
        executor.add_node(node := make_node())
        gc.freeze()  # or a full collection would hold up a frame, to look at every imported module
        while not signals:
            try:
                executor.spin_once()
            except RuntimeError as error:
                # Before Kilted, any caller can raise this by asking for a lifecycle transition that isn't allowed.
                node.get_logger().error(str(error))
    except SystemExit:
        pass
    except (VidrecError, OSError) as error:
        rclpy.logging.get_logger("vidrec_ros").fatal(str(error))
        status = 1
    # Whatever is left of a node keeps its DDS participant alive, and then its files stay in /dev/shm.
    for node in executor.get_nodes():
        for server in [waitable for waitable in node.waitables if isinstance(waitable, ActionServer)]:
            server.destroy()
        if isinstance(node, LifecycleNode):
            node._state_machine.destroy_when_not_in_use()
        node.destroy_node()
    rclpy.shutdown()
    sys.stdout.flush()
    os._exit(status)  # without waiting for a search or a training to finish


def wall_timer(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """A timer that also runs while sim time stands still."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def waking_future(node: Node) -> Future:
    """A future that any thread may complete, to resume a callback that awaits it."""
    future = Future(executor=node.executor)
    future.add_done_callback(lambda _: None)  # scheduling this is what wakes the executor
    return future
