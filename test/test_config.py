from dataclasses import asdict
from pathlib import Path

import pytest
import yaml

from vidrec_ros.nodes.node_settings import InputSettings, LiveSettings, TrainerSettings
from vidrec_ros.settings import GripperSettings, RecognizerSettings, SourceSettings, TrackerSettings

CONFIG = Path(__file__).resolve().parents[1] / "config"


@pytest.mark.parametrize(
    ("file", "kinds"),
    [
        (
            "recognize.yaml",
            [InputSettings, LiveSettings, GripperSettings, RecognizerSettings, SourceSettings, TrackerSettings],
        ),
        ("train.yaml", [TrainerSettings, SourceSettings]),
    ],
)
def test_parameter_files_hold_real_parameters_at_their_defaults(file, kinds):
    defaults = {name: value for kind in kinds for name, value in asdict(kind()).items()}
    given = yaml.safe_load((CONFIG / file).read_text())["/**"]["ros__parameters"]
    assert given == {name: defaults[name] for name in given}
