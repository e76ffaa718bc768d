"""The options that define a cohort model, and their validation."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated

import attrs

import markovkit as mk
from markovkit.toolkit import ProbabilityEntry, quoted, suggest_choice
from markovkit_cohort.cycle_correction import CycleCorrection, Weights
from markovkit_cohort.time_varying_inputs import LifeTables, StateAmounts, TransitionRow

MAX_CYCLES = 100_000
DiscountRate = Annotated[mk.Number, mk.Bounds(-0.5, 1)]


@attrs.frozen(kw_only=True)
class CohortOptions:
    """
    Options:
        transitions: The transition probabilities, as {from: {to: probability}}. One entry in a
            row may be "rest", and a whole row may be a vector param.
        start: The initial cohort: a state, proportions that sum to 1, or integer counts.
        size: The cohort size, by which "start" is multiplied.
        cycles: The time horizon, in cycles of one transition each.
        counting: Required. The within-cycle correction, which says when rewards are counted: at
            the "start" of a cycle, before the transition; at its "end"; "half-cycle", the mean of
            those; or {weights: ..}, a formula of "cycle" or a list, with a weight for each row of
            the trace from row 0.
        rewards: State rewards, as {name: {state: amount}}, per cycle spent in the state.
        move_rewards: Transition rewards, as {name: {from: {to: amount}}}, per transition made.
        discount_rate: The discount rate per cycle, such as 3%: one for all rewards, or
            {name: rate}.
        inflow: New entrants, as {state: count}, who join at the end of each cycle.
        life_table: A "read: life_table" step, or {name: step} for "life_table.name[age]".
    """

    transitions: Mapping[mk.State, TransitionRow] | None = None
    start: mk.State | Mapping[mk.State, ProbabilityEntry] | None = None
    size: Annotated[mk.Number, mk.Bounds(0, 1e18)] = Fraction(1)
    cycles: Annotated[int, mk.Bounds(1, MAX_CYCLES)]
    # Required, but with a default so that `check` can explain the choice.
    counting: CycleCorrection = attrs.field(default=None)
    rewards: Mapping[str, StateAmounts] = attrs.Factory(dict)
    move_rewards: Mapping[str, Mapping[mk.State, StateAmounts]] = attrs.Factory(dict)
    discount_rate: DiscountRate | Mapping[str, DiscountRate] = Fraction(0)
    inflow: StateAmounts = attrs.Factory(dict)
    life_table: LifeTables = None

    @property
    def reward_names(self) -> list[str]:
        return list(dict.fromkeys([*self.rewards, *self.move_rewards]))

    def get_discount_rate(self, reward_name: str) -> mk.Number:
        if isinstance(self.discount_rate, Mapping):
            return self.discount_rate.get(reward_name, 0)
        return self.discount_rate

    def check(self) -> None:
        self._check_counting()
        self._check_reward_names()
        if self.transitions is not None and not self.transitions:
            raise mk.InputError("expected at least one row of probabilities", "transitions")

    def _check_counting(self) -> None:
        if self.counting is None:
            raise mk.InputError(
                '"counting" is required, because the totals depend on when rewards are counted',
                hint='set it to "start" (before each transition), "end" (after it), "half-cycle" '
                "or {weights: ..}",
            )
        weights = self.counting.weights if isinstance(self.counting, Weights) else None
        if isinstance(weights, list) and len(weights) != self.cycles + 1:
            raise mk.InputError(
                f"expected {self.cycles + 1} weights, for trace rows 0 to {self.cycles}, "
                f"got {len(weights)}",
                "counting",
                "weights",
            )

    def _check_reward_names(self) -> None:
        for name in self.move_rewards.keys() - self.rewards.keys():
            for state_reward_name in self.rewards:
                if _normalize_name(state_reward_name) == _normalize_name(name):
                    raise mk.InputError(
                        f"{quoted(name)} and {quoted(state_reward_name)} would be separate totals",
                        "move_rewards",
                        name,
                        hint='use the same name as in "rewards"',
                    )
        if isinstance(self.discount_rate, Mapping):
            reward_names = self.reward_names
            for name in self.discount_rate:
                if name not in reward_names:
                    raise mk.InputError(
                        f"there is no reward {quoted(name)}",
                        "discount_rate",
                        name,
                        hint=suggest_choice(name, reward_names),
                    )


def _normalize_name(name: str) -> str:
    """Remove the differences in case and number between names such as "cost" and "Costs"."""
    return name.casefold().removesuffix("s")
