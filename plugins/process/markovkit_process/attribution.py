"""`solve: attribution`: Markov multi-touch attribution by removal effects."""

from collections.abc import Mapping
from typing import Annotated

import attrs
import numpy as np
from numpy.typing import ArrayLike

import markovkit as mk
from markovkit.toolkit import (
    END,
    START,
    Array,
    Reaching,
    Sparse,
    as_number_array,
    compute_offsets,
    solving,
    state_mask,
    sum_by,
)
from markovkit_process.case_transitions import CaseTransitions
from markovkit_process.chain_states import find_absorbing_states
from markovkit_process.conversion_paths import CONVERSION, Journeys
from markovkit_process.removal_effect import compute_removal_losses

# The columns of the reward matrix.
_CONVERSION_COLUMN = 0
_VALUE_COLUMN = 1


@attrs.frozen
class AttributionResult:
    conversion: mk.Number
    removal_effect: mk.Vector
    share: mk.Vector
    conversions: mk.Vector | None
    value: mk.Vector | None


@attrs.frozen(kw_only=True)
class Attribution(mk.Solver[Journeys | mk.Chain, AttributionResult]):
    """Multi-touch attribution of conversions to channels by removal effect, without simulation.

    "conversion" is the conversion probability. A channel's "removal_effect" is the proportion of
    it that is lost if every path stops on reaching the channel, and "share" is the removal effects
    normalized to sum to 1. "conversions" and "value" allocate the totals of a table of paths. Value
    has its own removal effects, in which a conversion is worth the mean value of the conversions
    from the same state.

    Options:
        order: For paths: the Markov order, the number of latest channels that the next depends on.
        target: For a chain: the conversion state or states.
        start: For a chain: the initial state, which is then not a channel, or a distribution.
    """

    order: Annotated[int, mk.Bounds(1, 100)] | None = None
    target: tuple[mk.State, ...] = ()
    start: mk.Start | None = None

    def solve(self, source: Journeys | mk.Chain, context: mk.Context) -> AttributionResult:
        if isinstance(source, Journeys):
            self._validate_path_options()
            chain, value_rewards = _fit_chain(source, self.order or 1, context)
            target_mask = state_mask(chain, [CONVERSION], "target")
        else:
            self._validate_chain_options()
            chain, value_rewards = source, None
            target_mask = state_mask(chain, self.target, "target")
        initial = chain.initial(self.start, context.note)
        channels = self._find_channels(chain, target_mask)
        rewards = [chain.sparse_matrix @ as_number_array(target_mask.astype(int), chain.exact)]
        if value_rewards is not None:
            rewards.append(value_rewards)

        with solving(context) as monitor:
            reachable_mask = Reaching(chain.sparse_matrix, target_mask, monitor).reachable_mask
            transient_mask = reachable_mask & ~target_mask
            totals, losses = compute_removal_losses(
                chain, initial, transient_mask, np.column_stack(rewards), channels, monitor
            )
        conversion_probability: mk.Number = np.asarray(
            totals[_CONVERSION_COLUMN] + initial[target_mask].sum()
        ).item()
        if not conversion_probability:
            raise mk.InputError("the conversion probability from the start is 0", "target")
        channel_states = chain.base_mapping[0].select_states(channels)

        def allocate_total(column: int, amounts: ArrayLike) -> mk.Vector:
            """Divide the sum of `amounts` among the channels, in proportion to their losses."""
            proportions = losses[:, column] / (losses[:, column].sum() or 1)
            total = as_number_array(amounts, chain.exact).sum()
            return mk.Vector(channel_states, proportions * total)

        conversions = value = None
        if isinstance(source, Journeys):
            conversions = allocate_total(_CONVERSION_COLUMN, source.conversions)
            if source.value is not None:
                value = allocate_total(_VALUE_COLUMN, source.value)
        removal_effects = losses[:, _CONVERSION_COLUMN] / conversion_probability
        return AttributionResult(
            conversion=conversion_probability,
            removal_effect=mk.Vector(channel_states, removal_effects),
            share=allocate_total(_CONVERSION_COLUMN, [1]),
            conversions=conversions,
            value=value,
        )

    def _validate_path_options(self) -> None:
        if self.target or self.start is not None:
            option = "target" if self.target else "start"
            raise mk.InputError(f'"{option}" applies to a chain, not to conversion paths', option)

    def _validate_chain_options(self) -> None:
        if self.order is not None:
            raise mk.InputError(
                '"order" applies to conversion paths; the order of a chain is set by its fit',
                "order",
            )
        if not self.target:
            raise mk.InputError('a chain requires "target"', hint="set it to the conversion state")

    def _find_channels(self, chain: mk.Chain, target_mask: Array) -> Array:
        """Return the indices of the base states other than start, target and absorbing states."""
        base_states, base_indices = chain.base_mapping
        channel_mask = np.ones(len(base_states), bool)
        channel_mask[base_indices[target_mask | find_absorbing_states(chain)]] = False
        boundary_labels = [label for label in (START, END) if label in base_states]
        channel_mask[base_states.get_indices(boundary_labels)] = False
        if self.start is not None and not isinstance(self.start, Mapping | np.ndarray):
            channel_mask[base_indices[chain.resolve_state(self.start)]] = False
        return np.flatnonzero(channel_mask)


def _fit_chain(
    journeys: Journeys, order: int, context: mk.Context
) -> tuple[mk.Chain, Array | None]:
    """Return the chain of `journeys`, and each state's expected one-step conversion value."""
    converted_mask = journeys.conversions > 0
    if not converted_mask.any():
        raise mk.InputError("no path has a conversion, so there is nothing to attribute")
    log = _build_weighted_log(journeys, converted_mask)
    chain = mk.MaximumLikelihood(order=order, ends=True).estimate(log, context)
    if journeys.value is None or chain.counts is None:
        return chain, None
    cases = CaseTransitions(chain, log)
    converting_states = cases.sources[cases.target_codes == cases.states.index(CONVERSION)]
    path_values = as_number_array(journeys.value[converted_mask], chain.exact)
    state_values = sum_by(converting_states, path_values, chain.size)
    visit_counts = as_number_array(Sparse.from_matrix(chain.counts.storage).sum_rows(), chain.exact)
    return chain, state_values / np.where(visit_counts == 0, 1, visit_counts)


def _build_weighted_log(journeys: Journeys, converted_mask: Array) -> mk.Sequences:
    """Return the converted paths, with CONVERSION appended, and then the unconverted paths."""
    paths = journeys.paths
    null_mask = journeys.nulls > 0
    path_lengths = np.diff(paths.offsets)
    conversion_code = len(paths.states)
    converted_codes = np.insert(
        paths.codes[np.repeat(converted_mask, path_lengths)],
        np.cumsum(path_lengths[converted_mask]),
        conversion_code,
    )
    codes = np.append(converted_codes, paths.codes[np.repeat(null_mask, path_lengths)])
    lengths = np.append(path_lengths[converted_mask] + 1, path_lengths[null_mask])
    path_weights = np.append(journeys.conversions[converted_mask], journeys.nulls[null_mask])
    states = mk.States([*paths.states, CONVERSION])
    return mk.Sequences(states, codes, compute_offsets(lengths), np.repeat(path_weights, lengths))
