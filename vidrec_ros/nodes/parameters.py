"""ROS parameters, generated from the settings dataclasses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import Field, replace
from typing import Any, TypeVar, cast

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from vidrec_ros.errors import VidrecError
from vidrec_ros.nodes.node_settings import declared, is_read_only
from vidrec_ros.settings import Settings

S = TypeVar("S", bound=Settings)


class Parameters:
    """A node's settings, by their dataclass: `parameters[TrackerSettings].max_points`."""

    def __init__(self, node: Node, executable: str, on_change: Callable[[set[str]], None] = lambda _: None) -> None:
        """`on_change` is told the names that were set, and may refuse them by raising VidrecError."""
        self._on_change, self._fields = on_change, declared(executable)
        self._settings = {kind: kind() for kind, _ in self._fields.values()}
        try:
            given = [
                node.declare_parameter(name, field.default, _describe(field, is_read_only(executable, name)))
                for name, (_, field) in self._fields.items()
            ]
        except ParameterException as error:
            raise VidrecError(f"bad parameter: {error.args[0]}") from None
        self._settings = self._with(given)
        node.add_on_set_parameters_callback(self._set)

    def __getitem__(self, kind: type[S]) -> S:
        return cast(S, self._settings[kind])

    def _with(self, parameters: list[Parameter]) -> dict[type[Settings], Settings]:
        settings = dict(self._settings)
        for parameter in parameters:
            kind, field = self._fields[parameter.name]
            settings[kind] = replace(settings[kind], **{field.name: typed(field, parameter.value)})
        return settings

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        ours = [parameter for parameter in parameters if parameter.name in self._fields]
        before = self._settings
        try:
            self._settings = self._with(ours)
            if ours:
                self._on_change({parameter.name for parameter in ours})
        except (VidrecError, OSError) as error:
            self._settings = before
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def typed(field: Field[Any], value: Any) -> Any:
    """`value` as the field's type. YAML reads `2` and `[0, 0, 1, 0]` as integers, where floats are meant."""
    kind = type(field.default)
    if kind is tuple and isinstance(value, Sequence) and not isinstance(value, str):
        return tuple(_scalar(field.name, str if "str" in str(field.type) else float, item) for item in value)
    return _scalar(field.name, kind, value)


def _scalar(name: str, kind: type, value: Any) -> Any:
    if kind is float and type(value) in (int, float) and abs(value) < float("inf"):
        return float(value)
    if kind is not float and type(value) is kind:
        return value
    wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text", tuple: "a list"}[kind]
    raise VidrecError(f"{name} is {value!r}: give {wanted}")


def _describe(field: Field[Any], read_only: bool) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=field.metadata["description"],
        additional_constraints=", ".join(field.metadata["choices"]),
        read_only=read_only,
        dynamic_typing=True,  # `typed` checks instead: it names the parameter, and takes 2 for 2.0
    )
    limits = field.metadata["limits"]
    if limits and isinstance(field.default, int):
        descriptor.integer_range = [IntegerRange(from_value=limits[0], to_value=limits[1])]
    elif limits:
        descriptor.floating_point_range = [FloatingPointRange(from_value=float(limits[0]), to_value=float(limits[1]))]
    return descriptor
