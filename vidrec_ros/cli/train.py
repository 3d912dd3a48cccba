"""`vidrec train`."""

from __future__ import annotations

from argparse import Namespace

import cv2

from vidrec_ros.cli.arguments import settings_from
from vidrec_ros.cli.console import progress_bar
from vidrec_ros.errors import VidrecError
from vidrec_ros.files import check_writable, write_file
from vidrec_ros.objects.archive import load_model, save_model
from vidrec_ros.settings import PRESETS, SourceSettings
from vidrec_ros.teaching.teach import teach


def run(args: Namespace) -> None:
    base = load_model(args.add_to) if args.add_to else None
    settings = settings_from(args, base.settings if base else PRESETS[args.preset])
    if base and settings != base.settings:
        raise VidrecError(f"{args.add_to}: was taught with other settings; drop those options, or teach all anew")
    source = settings_from(args, SourceSettings())
    check_writable(args.output)
    with progress_bar() as progress:
        model, report = teach(
            args.data, settings, source=source, weights=args.weights, base=base, jobs=args.jobs, progress=progress
        )
    save_model(model, args.output)
    sheet = args.output.with_name(f"{args.output.name}.png")
    write_file(sheet, cv2.imencode(".png", report.sheet)[1].tobytes())
    print(f"{report.text.rstrip()}\n\nWrote {args.output}. Look at {sheet} to check what it learned.")
