"""Normal, gamma, beta and Dirichlet variates, generated only from the bits of a `Stream`.

Element i of a result, counted in row-major order from `first`, uses only path i of the stream,
so it does not depend on the sample size. Two calls are independent only if their streams differ.
"""

import numpy as np
from numpy.typing import ArrayLike

from markovkit.numerics.arrays import Array
from markovkit.numerics.random.splitmix64 import Stream, generate_bits

# The temporary arrays of this many proposals fit in the processor's cache.
_CHUNK_SIZE = 10_000


def sample_normal(stream: Stream, count: int, first: int = 0) -> Array:
    """Return `count` standard normal variates."""
    return _generate_normals(stream.derive_seeds(np.arange(first, first + count)), 0)


def sample_gamma(stream: Stream, shapes: ArrayLike, first: int = 0) -> Array:
    """Return a gamma variate with scale 1 for each of `shapes`. A shape of 0 gives 0."""
    variates: Array = np.exp(sample_log_gamma(stream, shapes, first))
    return variates


def sample_beta(stream: Stream, alpha: ArrayLike, beta: ArrayLike, first: int = 0) -> Array:
    """Return a beta variate for each pair of the shape parameters `alpha` and `beta`."""
    concentrations = np.stack(np.broadcast_arrays(alpha, beta)).astype(np.float64, copy=False)
    # This is `sample_dirichlet` with its axis of length 2 first, where reductions are fast.
    paths = 2 * np.arange(first, first + concentrations[0].size) + np.arange(2)[:, None]
    log_gammas = _generate_log_gammas(stream.derive_seeds(paths.ravel()), concentrations)
    log_gammas -= np.maximum(*log_gammas)
    successes, failures = np.exp(log_gammas, out=log_gammas)
    variates: Array = successes / (successes + failures)
    return variates


def sample_dirichlet(stream: Stream, concentrations: ArrayLike, first: int = 0) -> Array:
    """Return a Dirichlet variate for each row of `concentrations`.

    A concentration of 0 gives 0. Here `first` counts rows, not elements.
    """
    log_gammas = sample_log_gamma(stream, concentrations, first * np.shape(concentrations)[-1])
    proportions: Array = np.exp(log_gammas - log_gammas.max(axis=-1, keepdims=True))
    proportions /= proportions.sum(axis=-1, keepdims=True)
    return proportions


def sample_log_gamma(stream: Stream, shapes: ArrayLike, first: int = 0) -> Array:
    """Return the logarithms of `sample_gamma`'s variates, without underflow for tiny `shapes`."""
    seeds = stream.derive_seeds(np.arange(first, first + np.size(shapes)))
    return _generate_log_gammas(seeds, shapes)


def _generate_log_gammas(seeds: Array, shapes: ArrayLike) -> Array:
    """Return the logarithm of a gamma variate for each of `seeds` and `shapes`.

    This is the rejection method of Marsaglia and Tsang (2000), whose notation `d` and `x`
    follow. It needs a shape of at least 1, so a smaller shape is increased by 1 and its variate
    is multiplied by U ** (1 / shape).
    """
    flat_shapes = np.asarray(shapes, np.float64).ravel()
    valid_mask = (flat_shapes >= 0) & (flat_shapes < np.inf)
    if not valid_mask.all():
        invalid_shape = flat_shapes[~valid_mask][0]
        raise ValueError(f"gamma shapes must be finite and nonnegative, got {invalid_shape}")
    boosted_mask = flat_shapes < 1
    d_values = flat_shapes + boosted_mask - 1 / 3
    draw_index = 1  # Draw 0 is reserved for U.
    log_cubes, accepted_mask = np.empty(len(seeds)), np.empty(len(seeds), bool)
    for start in range(0, len(seeds), _CHUNK_SIZE):
        chunk = slice(start, start + _CHUNK_SIZE)
        log_cubes[chunk], accepted_mask[chunk] = _propose_gammas(
            seeds[chunk], d_values[chunk], draw_index
        )
    pending_indices = np.flatnonzero(~accepted_mask)
    while len(pending_indices):
        draw_index += 3
        log_cubes[pending_indices], accepted_mask = _propose_gammas(
            seeds[pending_indices], d_values[pending_indices], draw_index
        )
        pending_indices = pending_indices[~accepted_mask]
    log_variates: Array = np.log(d_values) + log_cubes
    if boosted_mask.any():
        with np.errstate(divide="ignore", over="ignore"):
            log_uniforms = np.log(_generate_uniforms(seeds[boosted_mask], 0))
            log_variates[boosted_mask] += log_uniforms / flat_shapes[boosted_mask]
    return log_variates.reshape(np.shape(shapes))


def _propose_gammas(seeds: Array, d: Array, draw_index: int) -> tuple[Array, Array]:
    """Return log((1 + t)^3) for the proposals d * (1 + t)^3, and the mask of the accepted ones."""
    x = _generate_normals(seeds, draw_index)
    t = x / np.sqrt(9 * d)
    # Where t <= -1, the logarithm is -inf or NaN, which fails the comparison.
    with np.errstate(divide="ignore", invalid="ignore"):
        log_cubes = 3 * np.log1p(t)
    log_acceptance = x * x / 2 + d * (log_cubes - t * (3 + t * (3 + t)))
    return log_cubes, np.log(_generate_uniforms(seeds, draw_index + 2)) < log_acceptance


def _generate_uniforms(seeds: Array, draw_index: int) -> Array:
    """Return uniforms in the open interval (0, 1), whose logarithms are finite and negative."""
    bits = generate_bits(seeds, draw_index)
    bits >>= np.uint64(12)
    uniforms = bits.view(np.int64) + 0.5  # Signed integers convert to floats faster.
    uniforms *= 2.0**-52
    return uniforms


def _generate_normals(seeds: Array, draw_index: int) -> Array:
    """Return the Box-Muller transform of draws `draw_index` and `draw_index + 1`."""
    radius = np.sqrt(-2 * np.log(_generate_uniforms(seeds, draw_index)))
    angles = _generate_uniforms(seeds, draw_index + 1)
    angles *= 2 * np.pi
    normals: Array = np.cos(angles, out=angles)
    normals *= radius
    return normals
