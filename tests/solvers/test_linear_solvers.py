"""Hitting, absorption, rewards, passage and sensitivity, against their definitions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy.sparse import csr_array

import markovkit as mk
from markovkit.numerics.linear import transient_system

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")


def build_random_chain(seed, decades=20):
    """Return a transition matrix of fractions: often reducible, and periodic for some seeds."""
    rng = np.random.default_rng(seed)
    size = 2 * rng.integers(2, 6)
    matrix = (rng.random((size, size)) < rng.random() / 2) * 10 ** -(
        decades * rng.random((size, size))
    )
    matrix[np.arange(size), 2 * rng.integers(size // 2, size=size) + (np.arange(size) + 1) % 2] += 1
    if seed % 3 == 0:
        matrix *= np.add.outer(np.arange(size), np.arange(size)) % 2
    for state in range(seed % 4):
        matrix[-1 - state] = np.eye(size)[-1 - state]
    exact = np.array([[Fraction(f"{x:.2g}") for x in row] for row in matrix])
    return exact / exact.sum(axis=1, keepdims=True)


@pytest.fixture
def assert_methods_agree(monkeypatch):
    """A function that returns exact `fields`, and asserts that dense and sparse floats match."""

    def assert_methods_agree(name, exact, *fields, **options):
        exact_result, matrix = mk.solve(name, exact, **options), exact.astype(float)
        results = [mk.solve(name, matrix, **options)]
        with monkeypatch.context() as patch:
            patch.setattr(transient_system, "MAX_DENSE_STATES", 0)
            patch.setattr(transient_system, "_MAX_SPARSE_DENSITY", 2)
            results.append(mk.solve(name, csr_array(matrix), **options))
        for result in results:
            for field in fields:
                expected = np.asarray(getattr(exact_result, field), float)
                assert np.asarray(getattr(result, field)) == approx(expected, rel=1e-11, abs=0)
        return [np.asarray(getattr(exact_result, field)) for field in fields]

    return assert_methods_agree


@pytest.mark.parametrize("seed", range(36))
def test_hitting_and_stationary_satisfy_their_equations(assert_methods_agree, seed):
    matrix = build_random_chain(seed)
    (stationary,) = assert_methods_agree("stationary", matrix, "distribution", start=0)
    assert (stationary @ matrix == stationary).all()
    avoid = [2] * (seed % 2)
    probabilities, steps = assert_methods_agree(
        "hitting", matrix, "probability", "steps", target=1, avoid=avoid
    )
    active_mask = ~np.isin(range(len(matrix)), [1, *avoid])
    assert (probabilities == matrix @ probabilities)[active_mask].all()
    stopped = np.where(active_mask[:, None], matrix, np.eye(len(matrix), dtype=int))
    assert ((probabilities > 0) == (np.linalg.matrix_power(stopped, len(matrix))[:, 1] > 0)).all()
    assert ((steps < math.inf) == (probabilities == 1)).all()
    finite = np.where(probabilities == 1, steps, 0)
    assert (finite == 1 + matrix @ finite)[active_mask & (probabilities == 1)].all()
    for step_count in (0, 1, 6):
        (bounded,) = assert_methods_agree(
            "hitting", matrix, "probability", target=1, avoid=avoid, within=step_count
        )
        assert (bounded == np.linalg.matrix_power(stopped, step_count)[:, 1]).all()


@pytest.mark.parametrize("seed", range(36))
def test_absorption_follows_from_the_fundamental_matrix(assert_methods_agree, seed):
    matrix = build_random_chain(seed)
    visits, steps, variance, absorbed = assert_methods_agree(
        "absorption", matrix, "visits", "steps", "variance", "probabilities"
    )
    result = mk.solve("absorption", matrix)
    transient_states = list(result.steps)
    identity = np.eye(len(transient_states), dtype=int)
    assert (
        visits @ (identity - matrix[np.ix_(transient_states, transient_states)]) == identity
    ).all()
    assert (steps == visits.sum(axis=1)).all()
    assert (variance == (2 * visits - identity) @ steps - steps**2).all()
    for column, label in enumerate(result.probabilities.columns):
        probabilities = mk.solve("hitting", matrix, target=str(label).split()[0]).probability
        assert absorbed[:, column].tolist() == [probabilities[state] for state in transient_states]


@pytest.mark.parametrize("seed", range(24))
def test_passage_matches_hitting_time_of_each_state(assert_methods_agree, seed):
    matrix = build_random_chain(seed)
    steps, returns = assert_methods_agree("passage", matrix, "steps", "return_steps")
    for state, row in enumerate(matrix):
        column = np.asarray(mk.solve("hitting", matrix, target=state).steps)
        assert (steps[:, state] == column).all()
        assert returns[state] == 1 + row[row > 0] @ column[row > 0]


@pytest.mark.parametrize("seed", range(24))
def test_rewards_match_sums_over_transitions(assert_methods_agree, seed):
    matrix, rng = build_random_chain(seed), np.random.default_rng(seed)
    state_rewards, transition_rewards = (
        rng.integers(-9, 9, len(matrix)),
        rng.integers(-9, 9, matrix.shape),
    )
    expected_rewards = state_rewards + (matrix * transition_rewards).sum(axis=1)
    reward_options = {
        "by_state": state_rewards,
        "by_move": {i: dict(enumerate(r)) for i, r in enumerate(transition_rewards)},
    }
    value = np.asarray(
        mk.solve(
            "rewards", matrix, horizon=5, discount_factor=Fraction(1, 2), **reward_options
        ).value
    )
    assert (
        value == sum(np.linalg.matrix_power(matrix / 2, t) @ expected_rewards for t in range(5))
    ).all()
    value = np.asarray(
        mk.solve(
            "rewards", matrix, discount_factor=Fraction(9, 10), until=0, **reward_options
        ).value
    )
    assert value[0] == 0
    assert (value == expected_rewards + Fraction(9, 10) * matrix @ value)[1:].all()
    value = mk.solve("rewards", matrix, average=True, **reward_options).value
    assert (
        value[0]
        == np.asarray(mk.solve("stationary", matrix, start=0).distribution) @ expected_rewards
    )
    for options in ({"horizon": 9}, {"discount_factor": 0.99}, {"average": True}, {"until": 1}):
        assert_methods_agree("rewards", matrix, "value", by_state=np.abs(state_rewards), **options)


def test_unbounded_totals_are_signed_infinity_or_an_error():
    matrix = [[0, 0.5, 0, 0.5], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
    solution = mk.solve("rewards", matrix, by_state={1: 1, 2: -2}).value
    assert np.asarray(solution).tolist() == [-math.inf, -math.inf, -math.inf, 0]
    for by_state in ({1: 1, 2: -1}, {1: 1, 3: -1}):
        with pytest.raises(mk.InputError, match="no total"):
            mk.solve("rewards", matrix, by_state=by_state)


def test_zero_mean_rewards_total_exactly_zero():
    matrix = [[0.7, 0.1, 0.2], [0.1, 0.7, 0.2], [0, 0, 1]]
    solution = mk.solve("rewards", matrix, by_move={0: {0: 1, 1: -7}, 1: {0: 2, 2: -1}}).value
    assert np.asarray(solution).tolist() == [0, 0, 0]


def test_deterministic_absorption_time_has_zero_variance():
    matrix = [[0, 0.1, 0.9, 0], [0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 1]]
    assert not np.asarray(mk.solve("absorption", matrix).variance).any()


@pytest.mark.parametrize("step_count", [10, 10**9, 10**18])
def test_large_step_bound_matches_closed_form(step_count):
    solution = mk.solve("hitting", [[1 - 1e-12, 1e-12], [0, 1]], target=1, within=step_count)
    assert solution.probability[0] == approx(
        -math.expm1(step_count * math.log1p(-1e-12)), rel=1e-12
    )


def test_hitting_time_above_float_max_is_an_error():
    ladder = np.eye(41, k=1) * 1e-20
    ladder[:, 0] = 1
    for name, options in (("hitting", {"target": 40}), ("passage", {})):
        with pytest.raises(mk.InputError, match="finite, but too large"):
            mk.solve(name, ladder, **options)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("measure", ["share", "probability", "steps"])
def test_sensitivity_matches_finite_difference_of_adjust(seed, measure):
    chain, step = mk.Chain(build_random_chain(seed, decades=2)), Fraction(1, 10**30)
    target = [1, *range(chain.size - 3, chain.size)] if measure == "steps" else 1

    def compute_value(chain):
        if measure == "share":
            return mk.solve("stationary", chain, start=0).distribution[1]
        return getattr(mk.solve("hitting", chain, target=target), measure)[0]

    options = {"share": 1} if measure == "share" else {"target": target, "measure": measure}
    if compute_value(chain) == math.inf:
        with pytest.raises(mk.InputError, match="infinite"):
            mk.solve("sensitivity", chain, start=0, **options)
        return
    solution = mk.solve("sensitivity", chain, start=0, top=6, **options)
    assert solution.value == compute_value(chain)
    for row in solution.moves:
        perturbed = mk.estimate("adjust", chain, add={row["from"]: {row["to"]: step}}, exact=True)
        assert row["derivative"] == approx(
            (compute_value(perturbed) - solution.value) / step, abs=1e-20
        )
    float_table = mk.solve("sensitivity", np.asarray(chain, float), start=0, top=6, **options).moves
    assert float_table["to"] == solution.moves["to"]
    assert float_table["derivative"] == approx(
        np.array(solution.moves["derivative"], float), 1e-9, 0
    )


def test_higher_order_results_are_aggregated_to_base_states():
    # After "a", a visitor buys if that was the first page, and leaves if it was the second.
    visits = [["a", "buy"]] * 3 + [["b", "a", "leave"]]
    chain = mk.estimate("mle", visits, order=2, ends=True, exact=True)
    solution = mk.solve("hitting", chain, target="buy")
    assert [solution.probability[state] for state in ("(start)", "a", "b")] == [
        Fraction(3, 4),
        Fraction(3, 4),
        0,
    ]
    assert mk.solve("hitting", chain, target="buy", joint=True).probability[["b", "a"]] == 0
    solution = mk.solve("absorption", chain)
    assert (solution.steps["(start)"], solution.variance["(start)"]) == (
        Fraction(13, 4),
        Fraction(3, 16),
    )
    assert solution.from_start.visits["a"] == solution.visits["(start)"]["a"] == 1
    assert mk.solve("rewards", chain, by_move={"a": {"buy": 8}}).from_start.value == 6
    assert mk.solve("passage", chain).steps["(start)"]["a"] == Fraction(5, 4)
    bridge = mk.sample("bridge", chain, end="leave", length=4).paths
    assert bridge == [["(start)", "b", "a", "leave"]]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("hitting", {"target": []}, "at least one"),
        ("hitting", {"target": 7}, 'no state "7"'),
        ("hitting", {"target": 1, "avoid": [0, 1]}, '"1" is in both'),
        ("rewards", {}, "by_state"),
        ("rewards", {"by_state": 1, "average": True, "horizon": 2}, "average"),
        ("rewards", {"by_state": np.array([1, np.nan])}, "finite"),
        ("rewards", {"by_state": 1, "discount_factor": 1.03}, "discount_factor"),
        ("sensitivity", {}, '"share" and "target"'),
        ("sensitivity", {"target": 1}, '"start"'),
    ],
)
def test_invalid_option_reports_its_cause(name, options, message):
    with pytest.raises(mk.InputError, match=message):
        mk.solve(name, [[0.5, 0.5], [0.5, 0.5]], **options)
