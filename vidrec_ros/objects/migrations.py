"""From each format's index to the next one's."""

from __future__ import annotations

from typing import Any

Index = dict[str, Any]


def _from_format_1(index: Index) -> Index:
    """It had a number of like turns about z through the origin, and neither shapes nor verdicts."""

    def migrated(entry: Index) -> Index:
        axes = [] if entry["symmetry"] == 1 else [{"direction": (0.0, 0.0, 1.0), "order": entry["symmetry"]}]
        symmetry = {"centre": (0.0, 0.0, 0.0), "axes": axes}
        return entry | {"symmetry": symmetry, "mesh": None, "resting_poses": (), "doubts": None}

    return index | {"classes": [migrated(entry) for entry in index["classes"]]}


MIGRATIONS = (_from_format_1,)
