"""Estimators detect a matrix or a file path that is passed in place of observations."""

import numpy as np
import pytest

import markovkit as mk


def test_mle_rejects_transition_matrix_as_sequences():
    with pytest.raises(mk.InputError, match="look like probabilities"):
        mk.estimate("mle", np.array([[0.7, 0.3], [0.3, 0.7]]))


def test_mle_emits_note_for_count_matrix_as_sequences():
    with pytest.warns(mk.Note, match="counts="):
        mk.estimate("mle", np.array([[90, 10], [10, 90]]))


def test_ngram_rejects_file_path_as_text():
    with pytest.raises(mk.InputError, match='give it as "path"'):
        mk.estimate("ngram", "books/alice.txt")
