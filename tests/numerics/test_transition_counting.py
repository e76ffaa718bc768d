"""Seeded property tests of transition and n-gram counting, against Python dictionaries."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from markovkit.numerics.statistics import transition_counting
from markovkit.toolkit import GAP, compute_offsets, count_moves, factorize_keys, histories


@pytest.fixture(params=range(12))
def rng(request, monkeypatch):
    """A seeded generator. Chunks are small, to test their boundaries, and odd seeds compile."""
    seed = request.param
    monkeypatch.setattr(transition_counting, "_CHUNK_SIZE", 16)
    monkeypatch.setenv("MARKOVKIT_COMPILE", "always" if seed % 2 else "never")
    return np.random.default_rng(seed)


def make_sequences(rng, state_count, with_gaps=True):
    """Return random sequences as lists, then as concatenated codes and their offsets."""
    alphabet = list(rng.integers(state_count, size=4))
    if with_gaps:
        alphabet.append(GAP)
    sequences = [rng.choice(alphabet, rng.integers(25)).tolist() for _ in range(20)]
    codes = np.array([code for sequence in sequences for code in sequence], np.int32)
    return sequences, codes, compute_offsets(list(map(len, sequences)))


@pytest.mark.parametrize("key_range", [10, 10**9, 2**62])
def test_factorize_keys_numbers_by_first_appearance_and_preserves_input(rng, key_range):
    keys = rng.choice([GAP, *rng.integers(key_range, size=30)], 300)
    key_list = keys.tolist()
    distinct_keys = [key for key in dict.fromkeys(key_list) if key != GAP]
    first_indices, codes = factorize_keys(keys)
    assert first_indices.tolist() == [key_list.index(key) for key in distinct_keys]
    assert codes.tolist() == [GAP if key == GAP else distinct_keys.index(key) for key in key_list]
    assert keys.tolist() == key_list


@pytest.mark.parametrize("state_count", [5, 10**5])
def test_transition_counts_exclude_gaps_and_sequence_boundaries(rng, state_count):
    sequences, codes, offsets = make_sequences(rng, state_count)
    expected = Counter(
        pair for sequence in sequences for pair in pairwise(sequence) if GAP not in pair
    )
    counts = count_moves(codes, offsets, state_count)
    pairs = zip(counts.row_indices, counts.indices, strict=True)
    assert dict(zip(pairs, counts.data, strict=True)) == expected


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize(("state_count", "order"), [(5, 1), (5, 3), (10**5, 2), (10**9, 6)])
def test_histories_maps_each_observation_to_the_ngram_ending_there(rng, state_count, order, padded):
    sequences, codes, offsets = make_sequences(rng, state_count, with_gaps=not padded)
    all_ngrams = []
    for sequence in filter(None, sequences):
        padding = [sequence[0] if padded else GAP] * (order - 1)
        extended = padding + sequence
        all_ngrams += [tuple(extended[start : start + order]) for start in range(len(sequence))]
    expected_ngrams = [ngram for ngram in dict.fromkeys(all_ngrams) if GAP not in ngram]
    expected_indices = [
        GAP if GAP in ngram else expected_ngrams.index(ngram) for ngram in all_ngrams
    ]
    ngrams, ngram_indices = histories(codes, offsets, state_count, order, padded)
    assert list(map(tuple, ngrams.tolist())) == expected_ngrams
    assert ngram_indices.tolist() == expected_indices
