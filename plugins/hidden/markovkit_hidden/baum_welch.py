"""`estimate: baum_welch`: maximum likelihood fitting of an HMM, with random restarts."""

from functools import partial
from typing import Annotated, Literal

import attrs
import numpy as np

import markovkit as mk
from markovkit.toolkit import GAP, listed
from markovkit_hidden.emissions import Categorical, Gaussian
from markovkit_hidden.expectation_maximization import EmResult, run_em
from markovkit_hidden.forward_backward import require_trellis_memory
from markovkit_hidden.hidden_markov_model import MAX_STATES, FitSummary, HiddenModel, HmmParameters
from markovkit_hidden.initialization import initialize_parameters
from markovkit_hidden.observations import Observations
from markovkit_hidden.row_layout import RowLayoutOptions

_DEFAULT_RESTARTS = 8
_DEFAULT_MIN_SD_RATIO = 1e-6  # Relative to the standard deviation of the data.
# Runs whose log-likelihoods are this close have reached the same maximum.
_LOG_LIKELIHOOD_TOLERANCE = 1e-3


@attrs.frozen(kw_only=True)
class BaumWelch(RowLayoutOptions, mk.Estimator[Observations | mk.Sequences, HiddenModel]):
    """Fit a hidden Markov model (HMM) by maximum likelihood, with the Baum-Welch algorithm.

    Each run of expectation-maximization (EM) converges to a local maximum of the likelihood, and
    the best run is returned. Its states are sorted by increasing mean, or by decreasing
    probability of the data's first symbol. "converged" is false, with a note, if the run reached
    the iteration limit first.

    Options:
        states: The number of hidden states, or their labels.
        emissions: The emission distribution: "categorical" for symbols (the default), or
            "gaussian" for real numbers.
        initial: A hidden Markov model from which to make a single run. Its states keep their
            labels and order, and its zero probabilities stay zero.
        restarts: The number of runs from random initial parameters; 8 by default.
        iterations: The maximum number of EM iterations in one run.
        tolerance: A run stops when the estimated distance from its parameters to their limit is
            within this. Means and standard deviations are measured in standard deviations.
        min_sd: The minimum standard deviation of a state. By default, 1e-6 times the data's.
    """

    states: Annotated[int, mk.Bounds(1, MAX_STATES)] | tuple[str | int, ...] | None = None
    emissions: Literal["categorical", "gaussian"] | None = None
    initial: HiddenModel | None = None
    restarts: Annotated[int, mk.Bounds(1, 10_000)] | None = None
    iterations: mk.Positive = 2_000
    tolerance: Annotated[float, mk.Bounds(0, 1)] = 1e-5
    min_sd: Annotated[float, mk.Bounds(1e-100, 1e100)] | None = None

    def check(self) -> None:
        if self.initial is not None:
            conflicting_options = {
                "states": self.states,
                "emissions": self.emissions,
                "restarts": self.restarts,
            }
            for option, value in conflicting_options.items():
                if value is not None:
                    raise mk.InputError(f'"initial" and "{option}" are mutually exclusive', option)
        elif not self.states:
            raise mk.InputError(
                "the number of hidden states is missing", hint='set "states" or "initial"'
            )
        elif isinstance(self.states, tuple) and len(self.states) > MAX_STATES:
            raise mk.InputError(
                f"expected at most {MAX_STATES:,} hidden states, got {len(self.states):,}", "states"
            )

    def estimate(self, sequences: Observations | mk.Sequences, context: mk.Context) -> HiddenModel:
        data = Observations.from_sequences(sequences)
        data.check_missing_values(context)
        states = self._resolve_states()
        is_gaussian = self._is_gaussian(data)
        data = self.resolve_rows(data, is_gaussian)
        if not is_gaussian:
            data = data.as_symbols()
        max_length = np.diff(data.offsets)[data.weights > 0].max(initial=0)
        if len(states) > 1 and max_length < 2:
            raise mk.InputError("the data has no transitions: no sequence has 2 observations")
        data_sd = float(data.values[data.codes[data.codes != GAP]].std()) if is_gaussian else 1.0
        min_sd = self.min_sd or _DEFAULT_MIN_SD_RATIO * data_sd
        if not min_sd:
            raise mk.InputError(
                "all observations are equal, so a standard deviation cannot be estimated"
            )

        runs = self._run_restarts(data, len(states), is_gaussian, min_sd, context)
        best_runs = self._select_best_runs(runs, min_sd)
        best_run = next(filter(self._has_converged, best_runs), best_runs[0])
        parameters = best_run.parameters
        if self.initial is None:
            parameters = _sort_states(parameters)

        if collapsed_indices := _find_collapsed_states(parameters, min_sd):
            labels = listed(states[index] for index in collapsed_indices)
            context.note(f'the standard deviation of {labels} is at its lower bound, "min_sd"')
        if len(best_runs) == 1 and len(runs) > 1:
            context.note('only one run reached this maximum; more "restarts" may find a higher one')
        self._report_convergence(best_run, len(runs), data_sd, context)

        chain = mk.Chain(
            parameters.transition_matrix, states, start=parameters.initial_distribution
        )
        fit = FitSummary(best_run.log_likelihood, self._has_converged(best_run))
        assert isinstance(parameters.emissions, Categorical | Gaussian)
        return HiddenModel(chain, parameters.emissions, fit)

    def _resolve_states(self) -> mk.States:
        if self.initial is not None:
            return self.initial.states
        labels = range(self.states) if isinstance(self.states, int) else self.states
        with mk.blame("states"):
            return mk.States(labels or ())

    def _is_gaussian(self, data: Observations) -> bool:
        if self.initial is not None:
            return isinstance(self.initial.emissions, Gaussian)
        if self.emissions is None and data.has_fractional_values:
            raise mk.InputError(
                "the observations are non-integer numbers",
                hint='set "emissions" to "gaussian", or to "categorical" if they are symbols',
            )
        return self.emissions == "gaussian"

    def _run_restarts(
        self,
        data: Observations,
        state_count: int,
        is_gaussian: bool,
        min_sd: float,
        context: mk.Context,
    ) -> list[EmResult]:
        require_trellis_memory(data, state_count)
        run_from = partial(
            run_em,
            data=data,
            max_iterations=self.iterations,
            tolerance=self.tolerance,
            min_sd=min_sd,
        )
        if self.initial is not None:
            parameters = self.initial.build_parameters(None, context)
            return [run_from(parameters, report_progress=context.progress)]
        run_count = self.restarts or _DEFAULT_RESTARTS
        symbol_count = 0 if is_gaussian else len(data.levels)
        byte_count = 16 * run_count * state_count * (state_count + symbol_count)
        mk.require_memory(byte_count, f"{run_count:,} restarts")
        streams = (context.stream.child(f"run {index}") for index in range(run_count))
        initial_parameters = [
            initialize_parameters(data, state_count, is_gaussian, stream) for stream in streams
        ]
        return context.map(run_from, initial_parameters)

    def _select_best_runs(self, runs: list[EmResult], min_sd: float) -> list[EmResult]:
        """Return the runs that reached the highest maximum, in their original order."""
        if self.min_sd is None:
            # A state that collapses onto one value has an unbounded, meaningless likelihood.
            regular_runs = [
                run for run in runs if not _find_collapsed_states(run.parameters, min_sd)
            ]
            runs = regular_runs or runs
        threshold = max(run.log_likelihood for run in runs) - _LOG_LIKELIHOOD_TOLERANCE
        return [run for run in runs if run.log_likelihood >= threshold]

    def _has_converged(self, run: EmResult) -> bool:
        return run.error <= self.tolerance

    def _report_convergence(
        self, run: EmResult, run_count: int, data_sd: float, context: mk.Context
    ) -> None:
        iterations = f"{run.iteration_count:,} iteration(s)"
        context.method(f"Baum-Welch, best of {run_count:,} run(s), {iterations}")
        golden_tolerance = self.tolerance * max(data_sd, 1)
        context.error(min(run.error, 1), "max", proved=False, tolerance=golden_tolerance)
        if not self._has_converged(run):
            context.note(
                f"the fit did not converge in {iterations}; "
                'increase "iterations", or use fewer states'
            )


def _find_collapsed_states(parameters: HmmParameters, min_sd: float) -> list[int]:
    """Return the indices of the Gaussian states whose standard deviation is at `min_sd`."""
    if not isinstance(parameters.emissions, Gaussian):
        return []
    return np.flatnonzero(parameters.emissions.sds <= min_sd).tolist()


def _sort_states(parameters: HmmParameters) -> HmmParameters:
    """Sort the states by their emissions, since every permutation has the same likelihood."""
    initial_distribution, transition_matrix, emissions = parameters
    keys = np.column_stack([emissions.compute_sort_keys(), -np.diag(transition_matrix)])
    order = np.lexsort(keys.round(3).T[::-1])
    return HmmParameters(
        initial_distribution[order],
        transition_matrix[np.ix_(order, order)],
        emissions.select_states(order),
    )
