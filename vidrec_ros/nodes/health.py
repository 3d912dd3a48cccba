"""Says what is wrong, in the log and on /diagnostics."""

from __future__ import annotations

import time
from collections import Counter
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from vidrec_ros.nodes.sim_time import now_of

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
PERIOD = 1.0  # seconds between messages while nothing changes
STANDS_FOR = 1.5  # seconds after its last report until a problem counts as gone
LOG_AGAIN_AFTER = 30.0


class Problem(NamedTuple):
    level: bytes
    text: str
    reported_at: float


class Health:
    def __init__(self, node: Node) -> None:
        self.summary = "OK"  # the message while there is no problem
        self.counts: Counter[str] = Counter()
        self.facts: dict[str, str] = {}  # published with the counts
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._problems: dict[str, Problem] = {}
        self._logged_at: dict[str, float] = {}
        self._published: tuple[float, list[str]] = (-PERIOD, [])

    def report(self, kind: str, text: str, level: bytes = WARN) -> None:
        """Call it again for as long as the problem lasts."""
        now = time.monotonic()
        self._problems[kind] = Problem(level, text, now)
        if kind not in self._logged_at or now - self._logged_at[kind] > LOG_AGAIN_AFTER:
            self._logged_at[kind] = now
            # rclpy allows one severity per calling line.
            if level == ERROR:
                self._node.get_logger().error(text)
            elif level == WARN:
                self._node.get_logger().warning(text)
            else:
                self._node.get_logger().info(text)

    def publish(self) -> None:
        now = time.monotonic()
        self._problems = {kind: it for kind, it in self._problems.items() if now - it.reported_at < STANDS_FOR}
        if now - self._published[0] < PERIOD and list(self._problems) == self._published[1]:
            return
        self._published = now, list(self._problems)
        worst_first = sorted(self._problems.values(), key=lambda problem: problem.level, reverse=True)
        status = DiagnosticStatus(
            level=worst_first[0].level if worst_first else OK,
            name=self._node.get_fully_qualified_name(),
            message=" | ".join(problem.text for problem in worst_first) or self.summary,
            hardware_id="vidrec_ros",
            values=[KeyValue(key=name, value=str(value)) for name, value in {**self.counts, **self.facts}.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = now_of(self._node).to_msg()
        self._publisher.publish(message)
