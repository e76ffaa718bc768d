"""The inner loops of the forward-backward algorithm, in scaled and log-space versions.

In the usual notation, `alpha` and `beta` are the forward and backward variables, `t` indexes
observations, and `i` and `j` index the `n` states. The last four arguments of both versions are
fields of `SufficientStatistics`, which they fill in. An index is cast to `np.uint64` so that
Numba omits its test for a negative index.
"""

import math

import numpy as np

from markovkit.toolkit import Array, Kernel
from markovkit_hidden.emission_kernels import PROBABILITY_FLOOR, get_log_emission

# Scale factors and backward values above this make the scaled recursion unreliable.
_MAX_SCALE = 1e150
# `PROBABILITY_FLOOR` adds far less than this to a posterior probability.
NEGLIGIBLE_POSTERIOR = 1e-100


def _run_scaled_passes(
    unroll_hint: tuple[int, ...],
    initial_distribution: Array,
    transition_matrix: Array,
    scaled_emissions: Array,
    log_maxima: Array,
    codes: Array,
    offsets: Array,
    weights: Array,
    log_likelihoods: Array,
    posteriors: Array,
    initial_counts: Array,
    transition_counts: Array,
) -> None:
    """Process each sequence for which scaling is reliable. The others keep a NaN log-likelihood."""
    n = len(unroll_hint) if len(unroll_hint) else len(initial_distribution)
    outgoing = transition_matrix.ravel()
    incoming = transition_matrix.T.copy().ravel()
    emissions = scaled_emissions.ravel()
    alpha = posteriors.reshape(-1)  # The backward pass multiplies it by beta in place.
    beta = np.empty(n)
    scales = np.empty(len(codes))
    terms = np.empty(n)
    pair_sums = np.empty(n * n)
    for sequence in range(len(weights)):
        start, stop = offsets[sequence], offsets[sequence + 1]
        is_reliable = True

        # Forward pass. To save logarithms, normalizers accumulate in `product` until it is tiny.
        log_likelihood = 0.0
        product = 1.0
        for t in range(start, stop):
            level = codes[t] if codes[t] >= 0 else len(log_maxima) - 1
            normalizer = 0.0
            for j in range(n):
                predicted = initial_distribution[j]
                if t > start:
                    predicted = 0.0
                    for i in range(n):
                        predicted += (
                            alpha[np.uint64(t * n - n + i)] * incoming[np.uint64(j * n + i)]
                        )
                terms[j] = predicted * emissions[np.uint64(level * n + j)]
                normalizer += terms[j]
            if normalizer < 1 / _MAX_SCALE:
                is_reliable = False
                break
            scale = scales[t] = 1 / normalizer
            for j in range(n):
                alpha[np.uint64(t * n + j)] = terms[j] * scale
            log_likelihood += log_maxima[level]
            product *= normalizer
            if product < 1 / _MAX_SCALE:
                log_likelihood += math.log(product)
                product = 1.0
        if not is_reliable:
            continue

        # Backward pass. `pair_sums` times the transition matrix is the expected transition counts.
        beta[:] = 1.0
        pair_sums[:] = 0.0
        for t in range(stop - 1, start - 1, -1):
            level = codes[t] if codes[t] >= 0 else len(log_maxima) - 1
            scale = scales[t]
            beta_sum = 0.0
            for j in range(n):
                beta_j = beta[j]
                beta_sum += beta_j
                terms[j] = beta_j * (scale * emissions[np.uint64(level * n + j)])
                alpha[np.uint64(t * n + j)] *= beta_j
            if beta_sum * scale > _MAX_SCALE:
                is_reliable = False
                break
            if t > start:
                for i in range(n):
                    previous_alpha = alpha[np.uint64(t * n - n + i)]
                    beta_i = PROBABILITY_FLOOR
                    for j in range(n):
                        term = terms[j]
                        beta_i += outgoing[np.uint64(i * n + j)] * term
                        pair_sums[np.uint64(i * n + j)] += previous_alpha * term
                    beta[i] = beta_i
        if not is_reliable:
            continue

        log_likelihoods[sequence] = log_likelihood + math.log(product)
        weight = weights[sequence]
        for i in range(n):
            for j in range(n):
                transition_counts[i, j] += weight * (pair_sums[i * n + j] * transition_matrix[i, j])
        if stop > start:
            for j in range(n):
                initial_counts[j] += weight * posteriors[start, j]


def _run_log_space_passes(
    log_initial: Array,
    log_transitions: Array,
    coefficients: Array,
    values: Array,
    codes: Array,
    offsets: Array,
    weights: Array,
    log_likelihoods: Array,
    posteriors: Array,
    initial_counts: Array,
    transition_counts: Array,
) -> None:
    """Process each sequence whose entry in `log_likelihoods` is NaN."""
    n = len(log_initial)
    log_incoming = log_transitions.T.copy()
    log_alpha = posteriors  # The backward pass overwrites row t once it is no longer needed.
    log_beta = np.empty(n)
    log_normalizers = np.empty(len(codes))
    log_ones = np.zeros(n)
    terms = np.empty(n)
    for sequence in range(len(weights)):
        if not math.isnan(log_likelihoods[sequence]):
            continue
        start, stop = offsets[sequence], offsets[sequence + 1]
        weight = weights[sequence]

        # Forward pass.
        log_likelihoods[sequence] = 0.0
        for t in range(start, stop):
            for j in range(n):
                if t > start:
                    log_predicted = _compute_log_dot(log_alpha[t - 1], log_incoming[j])
                else:
                    log_predicted = log_initial[j]
                terms[j] = log_predicted + get_log_emission(n, coefficients, values, codes[t], j)
            log_normalizers[t] = _compute_log_dot(terms, log_ones)
            log_likelihoods[sequence] += log_normalizers[t]
            if log_normalizers[t] == -np.inf:
                break
            for j in range(n):
                log_alpha[t, j] = terms[j] - log_normalizers[t]
        if log_likelihoods[sequence] == -np.inf:
            continue

        # Backward pass.
        log_beta[:] = 0.0
        for t in range(stop - 1, start - 1, -1):
            log_total = _compute_log_dot(log_alpha[t], log_beta)
            for j in range(n):
                log_emission = (
                    get_log_emission(n, coefficients, values, codes[t], j) - log_normalizers[t]
                )
                terms[j] = log_beta[j] - log_total + log_emission
                posteriors[t, j] = math.exp(log_alpha[t, j] + log_beta[j] - log_total)
            if t > start:
                for i in range(n):
                    log_beta[i] = _compute_log_dot(log_transitions[i], terms)
                    for j in range(n):
                        log_pair = log_alpha[t - 1, i] + log_transitions[i, j] + terms[j]
                        transition_counts[i, j] += weight * math.exp(log_pair)
        if stop > start:
            for j in range(n):
                initial_counts[j] += weight * posteriors[start, j]


def _compute_log_dot(log_a: Array, log_b: Array) -> float:
    """Return log(exp(log_a) @ exp(log_b)), omitting terms below e^-50 times the largest."""
    maximum = -np.inf
    for i in range(len(log_a)):
        maximum = max(maximum, log_a[i] + log_b[i])
    if maximum == -np.inf:
        return maximum
    total = 0.0
    for i in range(len(log_a)):
        if log_a[i] + log_b[i] > maximum - 50:
            total += math.exp(log_a[i] + log_b[i] - maximum)
    return maximum + math.log(max(total, 1.0))


SCALED_KERNEL = Kernel(_run_scaled_passes)
LOG_SPACE_KERNEL = Kernel(_run_log_space_passes, _compute_log_dot, get_log_emission)
