"""The cases of scaling.py: an input generator, an input size, and the steps to run on it."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from input_generators import (
    LONG_LABEL,
    make_all_pairs_classes,
    make_all_pairs_ruin,
    make_closed_classes,
    make_closed_rings,
    make_conversion_paths,
    make_csv_matrix,
    make_dense,
    make_dense_rates,
    make_diagonally_dominant,
    make_edge_list,
    make_event_log,
    make_five_states,
    make_gamblers_ruin,
    make_inline_rows,
    make_inline_transitions,
    make_large_alphabet,
    make_lattice,
    make_letters,
    make_life_table,
    make_long_label_log,
    make_long_sequence,
    make_many_steps,
    make_messages,
    make_no_input,
    make_prose,
    make_saved_ngram,
    make_short_sequences,
    make_skewed_degrees,
    make_sparse_rates,
    make_star,
    make_well_mixed,
    make_xes_log,
)


class ScalingCase(NamedTuple):
    """A benchmark of the last step, which runs at `size / 10`, `size` and `10 * size`.

    `complexity` is the exponent of the size with which the time is expected to grow. `variant`
    distinguishes cases of the same component and input.
    """

    make_input: Callable
    size: int
    build_steps: Callable
    complexity: float = 1
    variant: str = ""


def _build_step(verb, name, /, **options):
    return {verb: name, **options}


space = partial(_build_step, "space")
estimate = partial(_build_step, "estimate")
solve = partial(_build_step, "solve")
sample = partial(_build_step, "sample")
sweep = partial(_build_step, "sweep")


def build_cases(generators, size, *steps, complexity=1, variant=""):
    """Return a case for each of `generators`. A step may be a function of the input size."""

    def build_steps(input_size):
        return [step(input_size) if callable(step) else step for step in steps]

    return [
        ScalingCase(generator, size, build_steps, complexity, variant) for generator in generators
    ]


def _build_grid(point_count):
    last = f"0.25 + {point_count - 1} / {2 * point_count}"
    return {"p": {"first": 0.25, "last": last, "step": f"1 / {2 * point_count}"}}


NO_INPUT = [make_no_input]
SPARSE_CHAINS = [make_well_mixed, make_skewed_degrees, make_star, make_closed_classes]

FIT_CHAIN = estimate("mle", dead_ends="absorb")
FIT_CASES = estimate("mle", ends=True)
FIT_ORDER_8 = estimate("mle", order=8, dead_ends="restart")
FIT_RATES = estimate("fit_rates", ends=True, exact_times=True)
FIT_NGRAM = estimate("ngram")
FIT_HMM = estimate("baum_welch", states=4, restarts=1, iterations=5)

# A scenario names its steps s0, s1, ... and has one parameter, p.
RANDOM_WALK_RULES = {"state + 1": 0.4, "state - 1": "rest"}
TWO_STATE_TRANSITIONS = {"a": {"b": "p", "a": "rest"}, "b": {"a": 0.5, "b": 0.5}}
TWO_STATE_STEPS = estimate("given", transitions=TWO_STATE_TRANSITIONS), solve("stationary")
STATIONARY_COLUMNS = {"a": "s1.distribution.a"}
SOLVE_COHORT = solve(
    "cohort",
    transitions=TWO_STATE_TRANSITIONS,
    start="a",
    cycles=20,
    counting="end",
    rewards={"cost": {"a": 9}, "effect": {"b": 1}},
)
TOTAL_COLUMNS = {"cost": "s0.totals.cost", "effect": "s0.totals.effect"}
BETA_PARAMETER = {"p": {"beta": {"alpha": 4, "beta": 6}}}
MONTE_CARLO_STEPS = (
    SOLVE_COHORT,
    sweep("cases", over={"old": {}, "new": {"p": "p / 2"}}, collect=TOTAL_COLUMNS),
    lambda size: sweep("draws", count=size, over=BETA_PARAMETER, collect={"plans": "s1.table"}),
)

CASES = [
    # State spaces
    *build_cases(
        NO_INPUT,
        3_000,
        lambda size: space("labels", states=[f"{LONG_LABEL}{index}" for index in range(size)]),
    ),
    *build_cases(NO_INPUT, 100_000, lambda size: space("range", last=size)),
    *build_cases(
        NO_INPUT,
        100_000,
        lambda size: space("product", factors=[space("range", last=math.isqrt(size))] * 2),
    ),
    *build_cases(
        NO_INPUT,
        100_000,
        lambda size: space("history", base=space("range", last=9), order=round(math.log10(size))),
    ),
    # Readers
    *build_cases(
        [
            make_long_sequence,
            make_short_sequences,
            make_event_log,
            make_edge_list,
            make_csv_matrix,
            make_prose,
            make_letters,
            make_messages,
            make_saved_ngram,
        ],
        30_000,
    ),
    *build_cases([make_long_label_log, make_xes_log, make_conversion_paths], 10_000),
    *build_cases([make_life_table], 1_000),
    # Estimators
    *build_cases([make_inline_rows, make_inline_transitions], 2_000),
    *build_cases([make_many_steps], 100),
    *build_cases([make_dense, make_well_mixed, make_star], 30_000),
    *build_cases(
        NO_INPUT,
        10_000,
        lambda size: estimate(
            "rule", space=space("range", last=size), moves=RANDOM_WALK_RULES, edges="stay"
        ),
    ),
    *build_cases([make_star, make_dense], 30_000, estimate("adjust", scale={0: {1: 0.5}})),
    *build_cases(
        [make_long_sequence, make_short_sequences, make_large_alphabet, make_edge_list],
        30_000,
        FIT_CHAIN,
    ),
    *build_cases([make_long_label_log], 10_000, FIT_CHAIN),
    *build_cases(
        [make_long_sequence],
        10_000,
        estimate("mle", order=12, dead_ends="absorb"),
        variant="order 12",
    ),
    *build_cases(
        [make_long_sequence],
        10_000,
        estimate("mle", order=6, dead_ends="drop"),
        variant="order 6, drop",
    ),
    *build_cases(
        [make_long_sequence, make_short_sequences],
        30_000,
        estimate("mle", order="auto", ends=True),
        variant="auto",
    ),
    *build_cases([make_long_sequence], 30_000, estimate("dirichlet", order=3)),
    *build_cases(
        [make_long_sequence, make_large_alphabet], 30_000, estimate("reversible", dead_ends="drop")
    ),
    # Solvers
    *build_cases(
        [*SPARSE_CHAINS, make_lattice, make_closed_rings], 30_000, solve("stationary", start=0)
    ),
    *build_cases([make_dense], 30_000, solve("stationary"), complexity=1.5),
    *build_cases([make_long_sequence], 10_000, FIT_ORDER_8, solve("stationary"), variant="order 8"),
    *build_cases(SPARSE_CHAINS, 30_000, solve("structure")),
    *build_cases([make_well_mixed, make_star], 30_000, solve("distribution", start=0, after=100)),
    *build_cases(
        [make_five_states], 3_000, lambda size: solve("distribution", start=0, after=size, every=1)
    ),
    *build_cases([make_dense], 30_000, solve("power", after=100), complexity=1.5),
    *build_cases(
        [make_dense, make_all_pairs_classes], 30_000, solve("convergence"), complexity=1.5
    ),
    *build_cases([make_gamblers_ruin, make_closed_classes], 30_000, solve("absorption", start=0)),
    *build_cases([make_all_pairs_ruin], 30_000, solve("absorption"), complexity=1.5),
    *build_cases([*SPARSE_CHAINS, make_gamblers_ruin], 30_000, solve("hitting", target=1)),
    *build_cases(
        [make_five_states],
        10_000,
        lambda size: solve("hitting", target=1, within=size),
        variant="deadline",
    ),
    *build_cases(
        [make_skewed_degrees, make_closed_classes],
        30_000,
        solve("rewards", by_state={1: 1}, discount_factor=0.99),
    ),
    *build_cases(
        [make_closed_rings],
        30_000,
        solve("rewards", by_state={1: 1}, average=True),
        variant="average",
    ),
    *build_cases(
        [make_dense, make_all_pairs_ruin, make_all_pairs_classes],
        30_000,
        solve("passage"),
        complexity=1.5,
    ),
    *build_cases([make_dense], 30_000, solve("mixing"), complexity=1.5),
    *build_cases([make_well_mixed, make_closed_classes], 3_000, solve("mixing", start=0)),
    *build_cases([make_star], 30_000, solve("mixing")),
    *build_cases(
        [make_skewed_degrees, make_star, make_closed_rings],
        30_000,
        solve("sensitivity", share=1, start=0),
    ),
    *(
        case
        for step in (
            solve("likelihood", sequence="s0"),
            solve("diagnose"),
            solve("hitting", target="x1"),
            solve("absorption"),
            solve("rewards", by_move={"x0": {"x1": 1}}, horizon=9),
            solve("distribution", after=9),
            solve("sensitivity", target="x1"),
            solve("intervals", unseen="impossible"),
            sample("paths", length=9, count=1_000),
            estimate("adjust"),
        )
        for case in build_cases([make_long_sequence], 10_000, FIT_ORDER_8, step, variant="order 8")
    ),
    *build_cases(
        [make_long_sequence],
        10_000,
        estimate("mle", order=2, dead_ends="restart"),
        solve("passage"),
        variant="order 2",
    ),
    *build_cases(
        [make_well_mixed],
        30_000,
        lambda size: solve("hitting", target=list(range(size // 20))),
        variant="many targets",
    ),
    *build_cases(
        [make_well_mixed],
        30_000,
        lambda size: solve(
            "rewards",
            by_state=dict.fromkeys(range(size // 10), 1),
            by_move={index: {index + 1: 1} for index in range(size // 20)},
            horizon=9,
        ),
        variant="many rewards",
    ),
    *build_cases(
        [make_well_mixed],
        30_000,
        lambda size: estimate(
            "adjust", scale={index: {index + 1: 0.5} for index in range(size // 100)}
        ),
        variant="many rows",
    ),
    *build_cases([make_star], 30_000, solve("predict", history=[0])),
    *build_cases(
        [make_short_sequences, make_large_alphabet],
        30_000,
        FIT_CHAIN,
        solve("likelihood", sequence="s0"),
    ),
    *build_cases(
        [make_long_sequence, make_short_sequences, make_large_alphabet],
        30_000,
        FIT_CHAIN,
        solve("diagnose"),
    ),
    *build_cases(
        [make_long_sequence, make_large_alphabet],
        3_000,
        FIT_CHAIN,
        solve("intervals", unseen="impossible"),
    ),
    *build_cases(
        [make_long_sequence],
        100,
        FIT_CHAIN,
        lambda size: solve("intervals", result=solve("stationary"), draws=size, confidence=0.8),
        variant="draws",
    ),
    *build_cases([make_edge_list], 30_000, solve("pagerank")),
    # Samplers
    *build_cases(
        [make_five_states, make_star], 100_000, lambda size: sample("paths", start=0, length=size)
    ),
    *build_cases(
        [make_five_states],
        100_000,
        lambda size: sample("paths", start=0, length=3, count=size // 3),
        variant="short",
    ),
    *build_cases(
        [make_five_states, make_skewed_degrees],
        100_000,
        lambda size: sample("occupancy", start=0, length=10, count=size // 10),
    ),
    *build_cases(
        [make_five_states, make_star], 30_000, lambda size: sample("greedy", start=0, length=size)
    ),
    *build_cases(
        [make_five_states], 3_000, lambda size: sample("bridge", start=0, end=1, length=size)
    ),
    *build_cases([make_star], 30_000, sample("bridge", start=0, end=1, length=20, count=1000)),
    # Sweeps and cohort models
    *build_cases(
        NO_INPUT,
        1_000,
        *TWO_STATE_STEPS,
        lambda size: sweep("grid", over=_build_grid(size), collect=STATIONARY_COLUMNS),
    ),
    *build_cases(
        NO_INPUT,
        100,
        *TWO_STATE_STEPS,
        lambda size: sweep(
            "cases",
            over={f"c{index}": {"p": index / size} for index in range(size)},
            collect=STATIONARY_COLUMNS,
        ),
    ),
    *build_cases(
        NO_INPUT,
        3_000,
        SOLVE_COHORT,
        lambda size: sweep("grid", over=_build_grid(size), collect=TOTAL_COLUMNS),
        variant="batch",
    ),
    *build_cases(NO_INPUT, 3_000, *MONTE_CARLO_STEPS),
    *build_cases(NO_INPUT, 3_000, *MONTE_CARLO_STEPS, solve("summary", of="s2")),
    *build_cases(
        NO_INPUT,
        3_000,
        *MONTE_CARLO_STEPS,
        solve("summary", of="s2", by=["draw"]),
        variant="many groups",
    ),
    *build_cases(NO_INPUT, 3_000, *MONTE_CARLO_STEPS, solve("icer", of="s2")),
    *build_cases(
        NO_INPUT,
        3_000,
        *MONTE_CARLO_STEPS,
        solve("acceptability", of="s2", thresholds=list(range(50))),
    ),
    *build_cases(NO_INPUT, 1_000, lambda size: SOLVE_COHORT | {"cycles": size}),
    *build_cases(
        NO_INPUT,
        100,
        TWO_STATE_STEPS[0],
        lambda size: sweep(
            "cases",
            over={"a": {}},
            collect={f"c{index}": "s0.transitions.a.b" for index in range(size)},
        ),
        variant="many columns",
    ),
    # Text
    *build_cases([make_prose], 30_000, FIT_NGRAM),
    *build_cases([make_prose], 30_000, estimate("ngram", order=12), variant="order 12"),
    *build_cases([make_prose], 30_000, FIT_NGRAM, solve("next_word", history="The")),
    *build_cases([make_prose], 30_000, FIT_NGRAM, solve("perplexity", corpus="s0")),
    *build_cases(
        [make_prose], 30_000, FIT_NGRAM, lambda size: sample("sentences", count=size // 100)
    ),
    *build_cases(
        [make_prose],
        10_000,
        FIT_NGRAM,
        lambda size: sample("forum", bots={"a": "s1", "b": "s1"}, posts=max(size // 3000, 1)),
    ),
    # Process mining and games
    *build_cases([make_event_log, make_long_label_log], 10_000, solve("process_map")),
    *build_cases(
        [make_event_log], 30_000, FIT_CASES, solve("pattern", pattern=["x1", "...", "x2"])
    ),
    *(
        case
        for name in ("continuations", "remaining_time", "rare_cases", "variants")
        for case in build_cases(
            [make_event_log, make_long_label_log], 10_000, FIT_CASES, solve(name)
        )
    ),
    *build_cases([make_conversion_paths], 10_000, solve("attribution", order=2)),
    *build_cases(NO_INPUT, 100, lambda size: estimate("monopoly", sides=math.isqrt(size))),
    *build_cases(
        NO_INPUT,
        100,
        lambda size: estimate("monopoly", sides=math.isqrt(size)),
        solve("stationary"),
        variant="monopoly",
    ),
    *build_cases(NO_INPUT, 3_000, lambda size: estimate("snakes_and_ladders", squares=size)),
    # Continuous time
    *build_cases([make_event_log], 30_000, FIT_RATES),
    *build_cases([make_event_log], 30_000, FIT_RATES, solve("likelihood", sequence="s0")),
    *build_cases([make_diagonally_dominant], 300, estimate("generator"), complexity=1.5),
    *build_cases([make_diagonally_dominant], 300, estimate("root", parts=12), complexity=1.5),
    *build_cases([make_sparse_rates], 30_000),
    *(
        case
        for step in (
            estimate("jumps"),
            solve("stationary"),
            solve("structure"),
            solve("distribution", start=0, after=10),
            solve("hitting", target=1, within=10),
            solve("absorption"),
            solve("availability", down=1, start=0, at=10),
            lambda size: sample("paths", start=0, length=size),
        )
        for case in build_cases([make_sparse_rates], 30_000, step)
    ),
    *build_cases([make_dense_rates], 30_000, estimate("discrete", every=1), complexity=1.5),
    *build_cases([make_dense_rates], 30_000, solve("power", after=1), complexity=1.5),
    # Hidden Markov models
    *build_cases(
        [make_dense],
        30_000,
        lambda size: estimate("hidden", means=list(range(math.isqrt(size))), sds=1, start=0),
    ),
    *build_cases([make_long_sequence, make_short_sequences], 30_000, FIT_HMM),
    *(
        case
        for name in ("viterbi", "posteriors", "likelihood")
        for case in build_cases(
            [make_long_sequence, make_short_sequences],
            10_000,
            FIT_HMM,
            solve(name, sequence="s0"),
            variant="hidden",
        )
    ),
    *build_cases([make_long_sequence], 10_000, FIT_HMM, solve("stationary"), variant="hidden"),
    *build_cases(
        [make_long_sequence],
        30_000,
        FIT_HMM,
        lambda size: sample("paths", length=size),
        variant="hidden",
    ),
]
