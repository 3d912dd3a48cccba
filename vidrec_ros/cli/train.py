"""`vidrec train`."""

from __future__ import annotations

import shlex
from argparse import Namespace
from functools import partial

from vidrec_ros.cli.arguments import settings_from
from vidrec_ros.cli.console import print_warnings, progress_bar
from vidrec_ros.cluster.connection import cluster_at
from vidrec_ros.errors import VidrecError
from vidrec_ros.objects.destination import Destination
from vidrec_ros.settings import PRESETS, SourceSettings
from vidrec_ros.teaching.request import find_sources, parse_choices
from vidrec_ros.teaching.saving import check_teaching_outputs, sheet_path, teach_and_save
from vidrec_ros.teaching.teach import teach


def run(args: Namespace) -> None:
    destination = Destination(args.output)
    base = destination.load(args.add_to) if args.add_to else None
    settings = settings_from(args, base.settings if base else PRESETS[args.preset])
    if base and settings != base.settings:
        raise VidrecError(f"{args.add_to}: was taught with other settings; drop those options, or teach all anew")
    source = settings_from(args, SourceSettings())
    check_teaching_outputs(args.output, find_sources(args.data), args.weights)
    options = {"source": source, "weights": args.weights, "choices": parse_choices(args.choose)}
    options |= {"base": base, "replace": args.replace, "earlier": destination.earlier}
    adding = bool(base) and destination.is_at(args.add_to)
    with cluster_at(args.scheduler) as cluster, progress_bar() as progress:
        teaching = partial(teach, args.data, settings, jobs=args.jobs, cluster=cluster, progress=progress, **options)
        saved = teach_and_save(teaching, destination, adding)
    if saved.path or len(saved.report.refusals) > 1:
        print(saved.report.text.rstrip())
    if saved.path:
        print(f"\nWrote {saved.path}. Look at {sheet_path(saved.path)} to check what it learned.")
    print_warnings(filter(None, [saved.warning]))
    if saved.failure:
        how = "".join(f". To choose, add --choose {shlex.quote(name)}=N" for name in list(saved.report.candidates)[:1])
        raise VidrecError(saved.failure + how)
