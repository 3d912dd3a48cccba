"""The two papers' methods. A preset uses them through these names alone."""

from vidrec_ros.papers.centre_finder import CentreFinder
from vidrec_ros.papers.estimation import PaperEstimator
from vidrec_ros.papers.training import BoxedRecording, fit_class_parts, fit_shared_parts

__all__ = ["BoxedRecording", "CentreFinder", "PaperEstimator", "fit_class_parts", "fit_shared_parts"]
