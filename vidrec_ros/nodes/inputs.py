"""Subscriptions that match their publisher's QoS, are read in batches, and can say why they are silent."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from rclpy.validate_full_topic_name import validate_full_topic_name

from vidrec_ros.errors import VidrecError
from vidrec_ros.recordings.streams import COMPRESSED_KINDS, RAW_KIND, TRANSPORTS

PATIENCE = 2.0  # seconds of silence that are no news: discovery takes about as long
DEPTH, VIDEO_DEPTH = 5, 60  # video cannot be decoded after a gap, so it must outlast a busy moment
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


def resolved(node: Node, parameter: str, topic: str) -> str:
    """The full name of a topic that a parameter gives."""
    try:
        validate_full_topic_name(expand_topic_name(topic, node.get_name(), node.get_namespace()))
    except (InvalidTopicNameException, ValueError):
        raise VidrecError(f"{parameter} is {topic!r}: give a topic's name") from None
    return node.resolve_topic_name(topic)


def drain(subscription: Subscription) -> Iterator[Any]:
    """The messages that have arrived, oldest first."""
    with subscription.handle:
        for _ in range(subscription.qos_profile.depth):
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
            if taken is None:
                return
            yield taken[0]


class Offer(NamedTuple):
    """What a publisher may offer: a resolved topic, and a type such as sensor_msgs/msg/Image."""

    topic: str
    kind: str

    @classmethod
    def of(cls, topic: str, kind: type) -> Offer:
        return cls(topic, f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}")

    @property
    def package(self) -> str:
        return self.kind.partition("/")[0]

    @property
    def message_type(self) -> type:
        """Loaded only when it is offered, since video's types come with the camera's driver."""
        return getattr(import_module(f"{self.package}.msg"), self.kind.rpartition("/")[2])


def image_offers(topic: str, transport: str) -> list[Offer]:
    """The forms in which a camera's images may come, the best first."""
    topics = [*(f"{topic}/{ending}" for ending in TRANSPORTS), topic]
    raw, compressed = [Offer(topic, RAW_KIND)], [Offer(name, kind) for name in topics for kind in COMPRESSED_KINDS]
    return {"raw": raw, "compressed": compressed, "auto": raw + compressed}[transport]


class Input:
    """Reads the first of `offers` that has a publisher. Never two, which would bring each image twice."""

    def __init__(
        self, node: Node, offers: list[Offer], wake: Callable[[], None] | None = None, reliability: str = "auto"
    ) -> None:
        self._node, self._offers, self._wake, self._reliability = node, offers, wake, reliability
        self._topics = list(dict.fromkeys(offer.topic for offer in offers))
        self._subscription: Subscription | None = None
        self._subscribed_to: tuple[Offer, QoSProfile] | None = None
        self._publishers: dict[str, list[Any]] = {}
        self._received: list[Any] = []
        self._heard_at, self._lost = time.monotonic(), 0
        self.connect()

    def connect(self) -> None:
        """Follow the graph. A reliable reader never hears a best-effort camera; a best-effort one loses big images."""
        self._publishers = {topic: self._node.get_publishers_info_by_topic(topic) for topic in self._topics}
        self._why_silent = ""
        offer = next((it for it in self._offers if self._profiles(it) and find_spec(it.package)), self._offers[0])
        if (offer, qos := self._qos(offer)) != self._subscribed_to:
            self.close()
            callbacks = (self._receive, self._note_loss) if self._wake else ()
            self._subscription = subscribe(self._node, offer.message_type, offer.topic, qos, *callbacks)
            self._subscribed_to = offer, qos

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._subscribed_to = None

    def take(self) -> list[Any]:
        """Everything that has arrived since the last call, oldest first."""
        messages, self._received = self._received, []
        if self._subscription:
            messages += drain(self._subscription)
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
        for offer in filter(self._profiles, self._offers):
            best_effort = all(it.reliability == ReliabilityPolicy.BEST_EFFORT for it in self._profiles(offer))
            if not find_spec(offer.package):
                return f"{offer.topic} carries {offer.kind}; install {offer.package}, and start again"
            if best_effort and self._reliability == "reliable":
                return f"incompatible QoS on {offer.topic}: its publisher is best effort; set reliability to auto"
            return f"{offer.topic} has a publisher, but nothing arrives"
        for topic, kind in self._offers:
            if publishers := self._publishers[topic]:
                return f"{topic} carries {publishers[0].topic_type}, not {kind}"
        types = {offer.kind for offer in self._offers}
        others = [
            topic
            for topic, carried in self._node.get_topic_names_and_types()
            if types.intersection(carried)
            and self._node.count_publishers(topic)
            and not (topic in self._topics or topic.endswith("/debug_image"))
        ]
        return f"no publisher on {' or '.join(self._topics[:2])}; topics of that type: {', '.join(others) or 'none'}"

    def _receive(self, message: Any) -> None:
        self._received.append(message)
        if self._wake:
            self._wake()

    def _note_loss(self, event: Any) -> None:
        self._lost += event.total_count_change

    def _profiles(self, offer: Offer) -> list[QoSProfile]:
        return [it.qos_profile for it in self._publishers[offer.topic] if it.topic_type == offer.kind]

    def _qos(self, offer: Offer) -> QoSProfile:
        profiles = self._profiles(offer)
        qos = QoSProfile(depth=VIDEO_DEPTH if offer.kind in COMPRESSED_KINDS else DEPTH)
        if self._reliability != "auto":
            qos.reliability = ReliabilityPolicy[self._reliability.upper()]
        elif any(it.reliability == ReliabilityPolicy.BEST_EFFORT for it in profiles):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        # Some drivers publish their calibration once, latched.
        if not self._wake and profiles and all(it.durability == DurabilityPolicy.TRANSIENT_LOCAL for it in profiles):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return qos
