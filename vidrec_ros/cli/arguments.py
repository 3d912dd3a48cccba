"""Every command's arguments. Imports nothing heavy, so that `--help` is quick."""

from __future__ import annotations

import math
import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

from vidrec_ros.settings import (
    PRESETS,
    RecognizerSettings,
    Settings,
    SourceSettings,
    TeachSettings,
    TrackerSettings,
    usable_jobs,
)

SomeSettings = TypeVar("SomeSettings", bound=Settings)
_DATA = "a folder laid out as DATA/<class>/<recording>, or one of BOP scenes"
_RECORDING = "a bag, a video, a folder of images or a BOP scene"


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="vidrec", description="Teach objects from recordings, and recognise them in video.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add_arguments in (_train, _recognize, _evaluate, _inspect, _remove, _orbit):
        summary = add_arguments.__doc__
        add_arguments(commands.add_parser(add_arguments.__name__[1:], help=summary, description=summary))
    return parser


def settings_from(args: Namespace, defaults: SomeSettings) -> SomeSettings:
    """The defaults, changed by the options that were given."""
    given = {setting.name: getattr(args, setting.name) for setting in fields(defaults) if setting.name in args}
    return replace(defaults, **{name: tuple(v) if isinstance(v, list) else v for name, v in given.items()})


def _train(parser: ArgumentParser) -> None:
    """Teach a model from recordings."""
    parser.add_argument("data", type=Path, metavar="DATA", help=_DATA)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the model file to write")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--preset", choices=list(PRESETS), default="default", help="the choice of parts")
    start.add_argument("--add-to", type=Path, metavar="MODEL", help="keep this model's classes and settings")
    parser.add_argument("--replace", action="store_true", help="with --add-to: teach anew the classes that it has")
    parser.add_argument("--weights", type=Path, metavar="FOLDER", help="the networks' weights (default: the model hub)")
    parser.add_argument("--choose", action="append", default=[], metavar="CLASS[/RECORDING]=N",
                        help="which of several objects is meant, as numbered in a refusal's picture")  # fmt: skip
    _add_jobs(parser)
    _add_settings(parser, "reading", SourceSettings)
    _add_settings(parser, "teaching (these override the preset)", TeachSettings)


def _recognize(parser: ArgumentParser) -> None:
    """Write the objects in each frame of some recordings to a CSV file."""
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("recordings", nargs="+", metavar="RECORDING", help=_RECORDING)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.csv", help="the table to write")
    parser.add_argument("--video", type=Path, metavar="OUT.mp4", help="also write the frames, annotated")
    _add_replay(parser)


def _evaluate(parser: ArgumentParser) -> None:
    """Compare a model's answers with the truth, and write a report."""
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL")
    add("data", type=Path, metavar="DATA", help=_DATA)
    add("-o", "--output", type=Path, required=True, metavar="REPORT_DIR", help="for report.json and report.html")
    add("--bop-results", type=Path, metavar="OUT.csv", help="also write the poses as the BOP benchmark's results file")
    add("--truth-frame", metavar="FRAME", help="the TF frame that gives the object's true pose")
    add("--truth-offset", type=_finite, nargs=6, metavar=("X", "Y", "Z", "ROLL_DEG", "PITCH_DEG", "YAW_DEG"),
        help="the object's pose in that frame, in metres and degrees")  # fmt: skip
    add("--folds", type=_positive, metavar="N", help="cross-validate by instance, teaching with MODEL's settings")
    add("--weights", type=Path, metavar="FOLDER", help="the network's weights, for --folds")
    add("--require", action="append", default=[], metavar="CONDITION",
        help="fail unless this holds, such as 'recognised_%%>=95'; may be repeated")  # fmt: skip
    _add_replay(parser)


def _inspect(parser: ArgumentParser) -> None:
    """Say what a model or a recording holds."""
    parser.add_argument("path", type=Path, metavar="MODEL|RECORDING")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FOLDER", help="for a model's pictures (default: beside it)"
    )
    parser.add_argument("--meshes", nargs="?", const="ply", choices=("ply", "obj", "stl", "glb"),
                        help="also write each class's mesh there, in metres (default format: ply)")  # fmt: skip
    _add_settings(parser, "reading", SourceSettings)


def _remove(parser: ArgumentParser) -> None:
    """Take classes out of a model."""
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("classes", nargs="+", metavar="CLASS")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="may be the same file")


def _orbit(parser: ArgumentParser) -> None:
    """Print camera poses around an object, for the arm to visit while teaching."""
    add = parser.add_argument
    add("--centre", type=_finite, nargs=3, required=True, metavar=("X", "Y", "Z"), help="in the fixed frame, in metres")
    add("--distance", type=_finite, default=0.4, help="from the camera to the centre, in metres (default: %(default)s)")
    add("--count", type=_positive, default=24, help="how many poses (default: %(default)s)")
    add("--azimuth", type=_finite, nargs=2, metavar=("FROM_DEG", "TO_DEG"),
        help="keep to these sides of the centre, from +x toward +y (default: all round)")  # fmt: skip
    add("--zenith", type=_finite, nargs=2, default=(10.0, 78.0), metavar=("MIN_DEG", "MAX_DEG"),
        help="from straight above (default: 10 78)")  # fmt: skip
    add("--reach", type=_finite, nargs=2, default=(0.0, math.inf), metavar=("MIN", "MAX"),
        help="metres from --base within which the printed poses lie")  # fmt: skip
    add("--base", type=_finite, nargs=3, default=(0.0, 0.0, 0.0), metavar=("X", "Y", "Z"),
        help="the point that the arm reaches from, such as its shoulder (default: the origin)")  # fmt: skip
    add("--camera-in-tool", type=_finite, nargs=7, metavar=("X", "Y", "Z", "QX", "QY", "QZ", "QW"),
        help="the optical frame's pose in the tool frame: print the tool's poses instead")  # fmt: skip


def _add_replay(parser: ArgumentParser) -> None:
    parser.add_argument("--boxes", action="store_true", help="take the label files' boxes as hints")
    _add_jobs(parser)
    _add_settings(parser, "recognition", RecognizerSettings)
    _add_settings(parser, "tracking", TrackerSettings)
    _add_settings(parser, "reading", SourceSettings)


def _add_jobs(parser: ArgumentParser) -> None:
    description = "recordings to work on at once (default: one a core, at most 8)"
    parser.add_argument("-j", "--jobs", type=_positive, default=usable_jobs(), metavar="N", help=description)
    parser.add_argument("--scheduler", type=_address, metavar="ADDRESS",
                        help="work on this Dask scheduler's workers instead, such as tcp://head:8786")  # fmt: skip


def _add_settings(parser: ArgumentParser, title: str, settings: type[Settings]) -> None:
    group = parser.add_argument_group(title)
    for setting in fields(settings):
        default, description = setting.default, setting.metadata["description"].replace("%", "%%")
        options: dict[str, Any]
        if isinstance(default, bool):
            options = {"action": BooleanOptionalAction}
        elif isinstance(default, tuple):
            options = {"type": _finite, "nargs": "+", "metavar": "N"}
        else:
            options = {"type": type(default), "choices": setting.metadata["choices"] or None}
            description += f" Default: {default}." if default != "" else ""
        group.add_argument(f"--{setting.name.replace('_', '-')}", default=SUPPRESS, help=description, **options)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _address(text: str) -> str:
    if not re.fullmatch(r"(\w+://)?[^/]+:\d+", text):
        raise ArgumentTypeError(f"{text!r} is not an address with a port, such as tcp://head:8786")
    return text


def _finite(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not a number")
