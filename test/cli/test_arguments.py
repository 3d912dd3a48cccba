import subprocess
import sys
from dataclasses import fields

import pytest

from vidrec_ros.cli.arguments import build_parser, settings_from
from vidrec_ros.settings import PRESETS, RecognizerSettings, SourceSettings, TeachSettings, TrackerSettings


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "vidrec_ros.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "recognize" in result.stdout
    assert "numpy" not in result.stderr


@pytest.mark.parametrize(
    ("command", "groups"),
    [("train", [TeachSettings, SourceSettings]), ("evaluate", [RecognizerSettings, TrackerSettings, SourceSettings])],
)
def test_every_setting_is_an_option(command, groups, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args([command, "--help"])
    text = capsys.readouterr().out
    assert all(f"--{setting.name.replace('_', '-')}" in text for group in groups for setting in fields(group))


def test_options_change_only_what_they_name():
    args = build_parser().parse_args(
        ["recognize", "m", "r", "-o", "o", "--rectified", "--support-plane", *["0", "0", "1", "-0.5"]]
    )
    assert settings_from(args, SourceSettings()) == SourceSettings(rectified=True)
    assert settings_from(args, RecognizerSettings(window=3)) == RecognizerSettings(3, (0, 0, 1, -0.5))
    assert settings_from(build_parser().parse_args(["train", "d", "-o", "m"]), PRESETS["paper"]) == PRESETS["paper"]
