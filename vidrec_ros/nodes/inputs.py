"""Subscriptions that match their publisher's QoS, are read in batches, and can say why they are silent."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

PATIENCE = 2.0  # seconds of silence that are no news: discovery takes about as long
Callback = Callable[[Any], None] | None


class Polled(ReentrantCallbackGroup):
    """Keeps a subscription from waking the executor, which costs far more than reading a small message."""

    def can_execute(self, entity: Any) -> bool:
        return False


def subscribe(
    node: Node, kind: type, topic: str, qos: QoSProfile, callback: Callback = None, lost: Callback = None
) -> Any:
    """Without a callback, messages wait in the middleware's queue for `drain`."""
    return node.create_subscription(
        kind,
        topic,
        callback or (lambda _: None),
        qos,
        callback_group=None if callback else Polled(),
        event_callbacks=SubscriptionEventCallbacks(message_lost=lost, use_default_callbacks=False),
    )


def drain(subscription: Subscription) -> Iterator[Any]:
    """The messages that have arrived, oldest first."""
    with subscription.handle:
        for _ in range(subscription.qos_profile.depth):
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
            if taken is None:
                return
            yield taken[0]


class Input:
    """Reads the first of `topics` (resolved names, with their types) that has a publisher."""

    def __init__(
        self, node: Node, topics: dict[str, type], wake: Callable[[], None] | None = None, reliability: str = "auto"
    ) -> None:
        self._node, self._topics, self._wake, self._reliability = node, topics, wake, reliability
        self._subscriptions: dict[str, Subscription] = {}
        self._publishers: dict[str, list[Any]] = {}
        self._received: list[Any] = []
        self._heard_at, self._lost = time.monotonic(), 0
        self.connect()

    def connect(self) -> None:
        """Follow the graph. A reliable reader never hears a best-effort camera; a best-effort one loses big images."""
        self._publishers = {topic: self._node.get_publishers_info_by_topic(topic) for topic in self._topics}
        self._why_silent = ""
        published = [topic for topic in self._topics if self._offers(topic)]
        wanted = {topic: self._qos(topic) for topic in published[:1] or self._topics}
        for topic, subscription in list(self._subscriptions.items()):
            if topic not in wanted or subscription.qos_profile != wanted[topic]:
                self._node.destroy_subscription(self._subscriptions.pop(topic))
        for topic in wanted.keys() - self._subscriptions.keys():
            callbacks = (self._receive, self._note_loss) if self._wake else ()
            self._subscriptions[topic] = subscribe(self._node, self._topics[topic], topic, wanted[topic], *callbacks)

    def close(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.popitem()[1])

    def take(self) -> list[Any]:
        """Everything that has arrived since the last call, oldest first."""
        messages, self._received = self._received, []
        for subscription in self._subscriptions.values():
            messages += drain(subscription)
        if messages:
            self._heard_at = time.monotonic()
        return messages

    def count_lost(self) -> int:
        """How many messages the middleware has lost on their way here, since the last call."""
        lost, self._lost = self._lost, 0
        return lost

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._heard_at > PATIENCE

    def why_silent(self) -> str:
        self._why_silent = self._why_silent or self._explain()  # asked on every frame, and the graph is slow to read
        return self._why_silent

    def _explain(self) -> str:
        for topic in self._topics:
            if offers := self._offers(topic):
                best_effort = all(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
                if best_effort and self._reliability == "reliable":
                    return f"incompatible QoS on {topic}: its publisher is best effort; set reliability to auto"
                return f"{topic} has a publisher, but nothing arrives"
        for topic, publishers in self._publishers.items():
            if publishers:
                return f"{topic} carries {publishers[0].topic_type}, not {_type_name(self._topics[topic])}"
        types = {_type_name(kind) for kind in self._topics.values()}
        others = [
            topic
            for topic, carried in self._node.get_topic_names_and_types()
            if types.intersection(carried)
            and self._node.count_publishers(topic)
            and not (topic in self._topics or topic.endswith("/debug_image"))
        ]
        return f"no publisher on {' or '.join(self._topics)}; topics of that type: {', '.join(others) or 'none'}"

    def _receive(self, message: Any) -> None:
        self._received.append(message)
        if self._wake:
            self._wake()

    def _note_loss(self, event: Any) -> None:
        self._lost += event.total_count_change

    def _offers(self, topic: str) -> list[QoSProfile]:
        return [it.qos_profile for it in self._publishers[topic] if it.topic_type == _type_name(self._topics[topic])]

    def _qos(self, topic: str) -> QoSProfile:
        offers, qos = self._offers(topic), QoSProfile(depth=5)
        if self._reliability != "auto":
            qos.reliability = ReliabilityPolicy[self._reliability.upper()]
        elif any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        # Some drivers publish their calibration once, latched.
        if not self._wake and offers and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return qos


def _type_name(kind: type) -> str:
    return f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"
