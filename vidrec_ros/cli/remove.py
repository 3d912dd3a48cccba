"""`vidrec remove`."""

from __future__ import annotations

import unicodedata
from argparse import Namespace

from vidrec_ros.errors import VidrecError
from vidrec_ros.objects.archive import load_model, save_model
from vidrec_ros.teaching.teach import remove_classes


def run(args: Namespace) -> None:
    model = load_model(args.model)
    try:
        model = remove_classes(model, [unicodedata.normalize("NFC", name) for name in args.classes])
    except VidrecError as error:
        raise VidrecError(f"{args.model}: {error}") from error
    save_model(model, args.output)
    print(f"Wrote {args.output}, with {', '.join(taught.name for taught in model.classes)}.")
