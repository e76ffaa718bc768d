"""The shared analyses on continuous-time chains, against linear algebra and closed forms."""

import math
from fractions import Fraction

import attrs
import markovkit_continuous
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import markovkit as mk

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")


def build_random_rates(seed):
    """Return exact rates. The chain is often reducible, and has `seed % 3` absorbing states."""
    rng = np.random.default_rng(seed)
    size = rng.integers(4, 8)
    rates = rng.integers(1, 20, (size, size)) * (rng.random((size, size)) < 0.5)
    rates[0, 1] += 1
    rates[size - seed % 3 :] = 0
    np.fill_diagonal(rates, 0)
    return rates.astype(object) * Fraction(1, 7)


def build_exact_chain(rates):
    return mk.estimate("rates", rows=rates.tolist(), start=0, exact=True)


def test_stationary_hitting_and_structure_match_linear_algebra(generator_matrix):
    chain, subgenerator = mk.estimate("rates", generator_matrix), generator_matrix[:3, :3]
    assert_allclose(mk.solve("stationary", chain).distribution, expm(1000 * generator_matrix)[0])
    result = mk.solve("hitting", chain, target=3, within=2)
    assert_allclose(result.time.array[:3], np.linalg.inv(-subgenerator).sum(axis=1))
    assert_allclose(result.probability.array, [*(1 - expm(2 * subgenerator).sum(axis=1)), 1])
    assert mk.estimate("jumps", chain).probability(0, 1) == pytest.approx(2 / 3)
    structure = mk.solve("structure", chain)
    assert structure.irreducible
    assert list(structure.classes.columns) == ["states", "closed"]


def test_absorption_matches_phase_type_moments(generator_matrix):
    chain = mk.estimate("rates", generator_matrix * [[1], [1], [1], [0]])
    result = mk.solve("absorption", chain, start=1)
    fundamental_matrix = np.linalg.inv(-generator_matrix[:3, :3])
    means = fundamental_matrix.sum(axis=1)
    assert_allclose(result.time_in, fundamental_matrix)
    assert_allclose(result.variance, 2 * fundamental_matrix @ means - means**2)
    assert result.from_start.variance == pytest.approx(result.variance[1])


def test_erlang_absorption_time_has_exact_variance():
    result = mk.solve("absorption", mk.estimate("rates", 4 * np.eye(301, k=1)), start=0)
    assert (result.from_start.time, result.from_start.variance) == pytest.approx((75, 300 / 16))


def test_exact_rates_give_fractions():
    chain = mk.estimate("rates", rows=[[0, "1/100"], ["1/3", 0]], start=0, exact=True)
    result = mk.solve("availability", chain, up=0)
    assert (result.availability, result.mttf, result.mean_down_time) == (Fraction(100, 103), 100, 3)


def test_hitting_has_the_same_options_in_both_time_domains():
    assert list(attrs.fields_dict(markovkit_continuous.Hitting)) == list(
        attrs.fields_dict(mk.Hitting)
    )
    assert mk.solve("hitting", [[0.75, 0.25], [0, 1]], leave=0).steps[0] == 4
    assert mk.solve("hitting", mk.estimate("rates", rows=[[0, 0.25], [0, 0]]), leave=0).time[0] == 4


def test_passage_matches_two_state_closed_form():
    result = mk.solve("passage", mk.estimate("rates", rows=[[0, 2], [3, 0]], exact=True))
    assert np.asarray(result.time).tolist() == [[0, Fraction(1, 2)], [Fraction(1, 3), 0]]
    assert list(result.return_time.values()) == [Fraction(5, 6)] * 2
    assert result.kemeny == Fraction(1, 5)


@pytest.mark.parametrize("seed", range(12))
def test_passage_satisfies_first_step_equations(seed):
    rates = build_random_rates(seed)
    chain = build_exact_chain(rates)
    result = mk.solve("passage", chain)
    for state, row in enumerate(rates):
        times = np.asarray(mk.solve("hitting", chain, target=state).time)
        assert (np.asarray(result.time)[:, state] == times).all()
        expected = (1 + row[row > 0] @ times[row > 0]) / row.sum() if row.any() else math.inf
        assert result.return_time[state] == expected


@pytest.mark.parametrize("seed", range(12))
def test_rewards_match_generator_formulas(seed):
    rng, chain = np.random.default_rng(seed), build_exact_chain(build_random_rates(seed))
    generator, size = chain.generator.toarray(), chain.size
    state_rewards, jump_rewards = rng.integers(-9, 9, size), rng.integers(-9, 9, (size, size))
    reward_rates = state_rewards + (generator.clip(0) * jump_rewards).sum(axis=1)
    by_move = {source: dict(enumerate(row)) for source, row in enumerate(jump_rewards)}

    def solve_rewards(**options):
        result = mk.solve("rewards", chain, by_state=state_rewards, by_move=by_move, **options)
        return np.asarray(result.value, float)

    discounted = generator + math.log(0.8) * np.eye(size)
    assert_allclose(solve_rewards(discount_factor=0.8), np.linalg.solve(-discounted, reward_rates))
    assert_allclose(solve_rewards(average=True), expm(1e4 * generator) @ reward_rates, atol=1e-7)
    for matrix, options in ((generator, {}), (discounted, {"discount_factor": 0.8})):
        augmented = np.block([[matrix, reward_rates[:, None]], [np.zeros(size + 1)]])
        assert_allclose(
            solve_rewards(horizon=1.5, **options), expm(1.5 * augmented)[:-1, -1], 1e-10
        )
    expected = np.linalg.solve(-discounted[1:, 1:], reward_rates[1:])
    assert_allclose(solve_rewards(discount_factor=0.8, until=0), [0, *expected])
    assert not solve_rewards(horizon=0).any()
    assert not solve_rewards(discount_factor=0).any()


@pytest.mark.parametrize("horizon", [1e-9, 1, 1e15])
def test_expected_downtime_matches_closed_form(horizon):
    chain = mk.estimate("rates", rows=[[0, 1e-6], [0, 0]], start=0)
    uptime = mk.solve("rewards", chain, by_state={0: 1}, horizon=horizon).from_start.value
    assert uptime == pytest.approx(-1e6 * math.expm1(-1e-6 * horizon), rel=1e-12, abs=0)
    assert mk.solve("rewards", chain, by_state={0: 3}).from_start.value == pytest.approx(3e6)


@pytest.mark.parametrize("seed", range(9))
@pytest.mark.parametrize("measure", ["share", "probability", "time"])
def test_sensitivity_matches_exact_finite_difference(seed, measure):
    rates, step = build_random_rates(seed), Fraction(1, 10**30)
    target = [2, len(rates) - 2, len(rates) - 1] if measure == "time" else 2

    def compute_value(rates):
        chain = build_exact_chain(rates)
        if measure == "share":
            return mk.solve("stationary", chain).distribution[2]
        return getattr(mk.solve("hitting", chain, target=target).from_start, measure)

    options = {"share": 2} if measure == "share" else {"target": target, "measure": measure}
    if compute_value(rates) == math.inf:
        with pytest.raises(mk.InputError, match='"time" is infinite'):
            mk.solve("sensitivity", build_exact_chain(rates), **options)
        return
    result = mk.solve("sensitivity", build_exact_chain(rates), top=100, **options)
    assert result.value == compute_value(rates)
    assert len(result.moves) == np.count_nonzero(rates)
    for row in result.moves:
        perturbed = rates.copy()
        assert row["rate"] == rates[row["from"], row["to"]]
        perturbed[row["from"], row["to"]] += step
        expected = (compute_value(perturbed) - result.value) / step
        assert row["derivative"] == pytest.approx(expected, abs=1e-20)


def test_prism_polling_model_matches_published_probability(
    run_scenario, data_directory, expected_values
):
    expected = expected_values["prism/poll2"]
    results = run_scenario(f"""
        steps:
          file: {{read: matrix, path: {data_directory}/prism/poll2.tra}}
          polling: {{estimate: rates}}
          woken: {{solve: hitting, leave: idle1, within: 1}}
    """)
    chain = results["polling"]
    assert chain.size == expected["states"]
    assert len(chain.sparse_matrix.data) == expected["transitions"]
    probability = results["woken"].from_start.probability
    assert probability == pytest.approx(expected["p_leave_idle1_by_t1"], rel=1e-12)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("{solve: convergence}", "takes a chain"),
        ("{solve: mixing, of: model}", "returns a continuous chain"),
        ("{solve: intervals}", "not fitted"),
        ("{estimate: rates, rows: [[0.9, 0.1], [0.5, 0.5]]}", "probabilities, not rates"),
        ("{estimate: rates, rows: [[-1, 2], [1, -2]]}", "transpose"),
        ("{estimate: rates, transitions: {a: {b: -1}, b: {}}}", 'from "a" to "b" is -1'),
        ("{estimate: rates, transitions: {working: {workin: 1}}}", 'did you mean "working"'),
        ("{sample: paths, start: a}", "may never stop"),
        ("{sample: paths, start: a, duration: 1e12}", "at most 10,000,000"),
        ("{solve: hitting, target: a, avoid: a}", 'both "target" and "avoid"'),
        ("{solve: distribution, start: a, after: 1, every: 0}", "at most 1,000,000 rows"),
        ("{estimate: fit_rates, of: {read: sequences, items: [a, b]}}", "rates need times"),
    ],
)
def test_invalid_step_reports_its_cause(get_error_message, step, message):
    model = "{estimate: rates, transitions: {a: {b: 1}, b: {a: 2}}}"
    assert message in get_error_message(f"steps:\n  model: {model}\n  step: {step}")


def test_prism_rate_file_is_rejected_as_probabilities(write_file):
    matrix = mk.read("matrix", write_file("# Transitions (CTMC)\n2 2\n0 1 1\n1 0 1\n", "m.tra"))
    assert mk.estimate("rates", matrix).size == 2
    with pytest.raises(mk.InputError, match="estimate: rates"):
        mk.estimate("given", matrix)
