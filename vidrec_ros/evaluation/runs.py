"""Replay DATA and score it, with one model or with one for each fold."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from vidrec_ros.errors import VidrecError
from vidrec_ros.evaluation.cases import Case, Scored, ScoredFrame, score_frame
from vidrec_ros.evaluation.figures import Figures
from vidrec_ros.evaluation.references import References
from vidrec_ros.evaluation.replay import Replay, Replayer
from vidrec_ros.evaluation.truth import TruthFrame, read_truth
from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.recordings import Recording, find_recordings
from vidrec_ros.recordings.bop_files import TRUTH_FILE
from vidrec_ros.teaching.work import Progress

if TYPE_CHECKING:
    from vidrec_ros.cluster.scheduler import Cluster

Recordings = dict[str, list[Path]]


@dataclass
class Evaluation:
    recordings: list[Scored] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0  # spent on replay

    @property
    def targets(self) -> list[Case]:
        return [case for scored in self.recordings for case in scored.targets]

    @property
    def speed(self) -> Figures:
        stamps = [scored.replay.recording.stamps for scored in self.recordings]
        frames = sum(len(scored.replay.objects) for scored in self.recordings)
        duration = sum(max(each) - min(each) for each in stamps) / 1e9
        speed = {"frames_per_s": frames / self.seconds}
        if not any(scored.replay.recording.stills for scored in self.recordings):
            speed["times_real_time"] = duration / self.seconds
        return speed


def evaluate(
    replayer: Replayer,
    data: Path,
    *,
    truth_frame: TruthFrame | None = None,
    folds: int | None = None,
    weights: Path | None = None,
    jobs: int = 1,
    cluster: Cluster | None = None,
    needs_truth: bool = True,
    progress: Progress = lambda share, step: None,
) -> Evaluation:
    everything, result = find_recordings(data), Evaluation()
    total = sum(map(len, everything.values()))

    def watch(recording: Recording, frame: Frame, objects: list[ObjectPose]) -> None:
        progress((len(result.recordings) + frame.index / len(recording.stamps)) / total, str(recording.path))

    rounds = _folds(replayer, data, everything, folds, weights, jobs, cluster) if folds else [(replayer, everything)]
    for runner, tested in rounds:
        named = [(name, path) for name, paths in tested.items() for path in paths]
        references = References(runner.model)
        start = time.perf_counter()
        with closing(runner.replay_all([path for _, path in named], jobs, watch, cluster)) as replays:
            for (name, path), replay in zip(named, replays, strict=True):
                frames = _score(replay, name, runner, truth_frame, references)
                is_bare_scene = path in (data, data / name)
                result.recordings.append(Scored(name if is_bare_scene else f"{name}/{path.name}", replay, frames))
                result.warnings += replay.recording.warnings
                progress(len(result.recordings) / total, str(path))
        result.seconds += time.perf_counter() - start
    if needs_truth and not any(scored.frames for scored in result.recordings):
        if all(scored.replay.recording.stills for scored in result.recordings):
            raise VidrecError(f"{data}: no scene has truth in {TRUTH_FILE}; use --bop-results to get the answers")
        raise VidrecError(f"{data}: no recording has truth after its first full window; try --window 1")
    return result


def _score(
    replay: Replay, class_name: str, replayer: Replayer, truth_frame: TruthFrame | None, references: References
) -> list[ScoredFrame]:
    symmetries = {taught.name: taught.symmetry for taught in replayer.model.classes}
    truths = read_truth(replay, class_name, truth_frame, symmetries)
    truths = references.added_to(truths, replay)
    full_windows = [index for index in replay.objects if index >= replayer.window_for(replay.recording) - 1]
    frames = [score_frame(i, truths[i], replay.objects[i], symmetries) for i in full_windows if i in truths]
    if not frames and replay.recording.stills:
        replay.recording.warn("not scored: it has no truth")
    elif not frames:
        replay.recording.warn("not scored: it has no truth after the first full window; try --window 1")
    elif not any(truth.class_name in symmetries for present in truths.values() for truth in present):
        replay.recording.warn("shows no class of the model, so every answer in it counts as a phantom")
    return frames


def _folds(
    replayer: Replayer,
    data: Path,
    everything: Recordings,
    count: int,
    weights: Path | None,
    jobs: int,
    cluster: Cluster | None,
) -> Iterator[tuple[Replayer, Recordings]]:
    """Each fold's model, and the instances that it never saw. A class's only recording always teaches."""
    from vidrec_ros.teaching.teach import teach

    most = max(map(len, everything.values()))
    if min(count, most) < 2:
        raise VidrecError(f"{data}: cross-validation needs two or more folds, and a class with several recordings")
    for fold in range(min(count, most)):
        held = {name: paths[fold::count] if len(paths) > 1 else [] for name, paths in everything.items()}
        rest = {name: [path for path in paths if path not in held[name]] for name, paths in everything.items()}
        model, _ = teach(
            rest, replayer.model.settings, source=replayer.source, weights=weights, jobs=jobs, cluster=cluster
        )
        yield replace(replayer, model=model), held
