"""`vidrec remove`."""

from __future__ import annotations

import unicodedata
from argparse import Namespace

from vidrec_ros.cli.console import print_warnings
from vidrec_ros.errors import VidrecError
from vidrec_ros.files import check_writable
from vidrec_ros.objects.destination import Destination
from vidrec_ros.teaching.overwriting import check_outputs
from vidrec_ros.teaching.teach import remove_classes


def run(args: Namespace) -> None:
    check_writable(args.output)
    check_outputs([], [], models=[args.output])
    destination = Destination(args.output)
    model = destination.load(args.model)
    try:
        model = remove_classes(model, [unicodedata.normalize("NFC", name) for name in args.classes])
    except VidrecError as error:
        raise VidrecError(f"{args.model}: {error}") from error
    print_warnings(filter(None, [destination.save(model, {}).warning]))
    print(f"Wrote {args.output}, with {', '.join(taught.name for taught in model.classes)}.")
