"""Where recovered cameras cannot be used, a recording teaches flat views, and the report says why."""

from __future__ import annotations

from vidrec_ros.errors import Cancelled, VidrecError
from vidrec_ros.features.learned import Network
from vidrec_ros.recordings import Recording
from vidrec_ros.teaching.object_file import ObjectFile
from vidrec_ros.teaching.poses.alignment import align
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.sfm.source import Recovered
from vidrec_ros.teaching.unposed import scan_unposed
from vidrec_ros.teaching.work import Work


def without_poses(recording: Recording, cause: str, network: Network | None, work: Work) -> Scan:
    scan = scan_unposed(recording, network, work)
    scan.notes.append(f"taught without the camera's poses: {cause}")
    return scan


def align_or_fall_back(scans: list[Scan], about: ObjectFile, network: Network | None, work: Work) -> int:
    """As `align`. A recovered frame that cannot be joined to the others would give two fronts, so then none is kept."""
    if not any(isinstance(scan.recording, Recovered) for scan in scans):
        return align(scans, about, network, work)
    if not all(scan.solid for scan in scans):
        cause = "another recording of its class has none"
    elif len({scan.size is None for scan in scans}) > 1:
        cause = "only some recordings of its class have a scale; give the object's height in object.yaml"
    else:
        try:
            return align(scans, about, network, work)
        except VidrecError as error:
            if isinstance(error, Cancelled):
                raise
            cause = str(error)
    for number, scan in enumerate(scans):
        if isinstance(scan.recording, Recovered):
            scans[number] = without_poses(scan.recording.original, cause, network, work)
    return align(scans, about, network, work)
