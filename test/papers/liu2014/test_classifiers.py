import numpy as np
import pytest
from sklearn.svm import SVC

from vidrec_ros.papers.liu2014 import classifiers
from vidrec_ros.papers.liu2014.classifiers import compare_histograms, fit_kernel_classifier, kernel_beliefs
from vidrec_ros.papers.liu2014.matcher import accumulate

LABELS = np.repeat(np.arange(3), [20, 12, 16])
TAUGHT, QUERIES = np.eye(3)[LABELS] + np.random.default_rng(0).normal(0, 0.45, (2, len(LABELS), 3))


def named(kind):
    kernel = compare_histograms(TAUGHT, TAUGHT, "distance")
    arrays = fit_kernel_classifier(kind, lambda rows, columns: kernel[np.ix_(rows, columns)], LABELS)
    beliefs = np.array([kernel_beliefs(arrays, row) for row in compare_histograms(QUERIES, TAUGHT, "distance")])
    assert beliefs.sum(1) == pytest.approx(1)
    return beliefs.argmax(1).tolist()


def test_correlation_is_pearsons():
    assert compare_histograms(TAUGHT, TAUGHT, "correlation") == pytest.approx(np.corrcoef(TAUGHT))


def test_nearest_names_the_class_of_the_nearest_item():
    assert named("nearest") == LABELS[np.linalg.norm(QUERIES[:, None] - TAUGHT, axis=2).argmin(1)].tolist()


def test_the_stored_svm_answers_as_scikit_learns():
    assert named("svm") == SVC(C=classifiers.SVM_PENALTY, gamma=1).fit(TAUGHT, LABELS).predict(QUERIES).tolist()


def test_the_forest_believes_in_the_class_whose_histograms_are_alike():
    arrays = classifiers.fit_forest_classifier(TAUGHT, LABELS)
    assert [classifiers.forest_beliefs(arrays, 1.5 * centre).argmax() for centre in np.eye(3)] == [0, 1, 2]


def test_accumulation_counts_votes_and_beliefs_break_ties():
    assert accumulate(np.array([[0.51, 0.49], [0.51, 0.49], [0, 1]])).argmax() == 0
    assert accumulate(np.array([[0.51, 0.49], [0, 1]])).argmax() == 1
