"""The options shared by the HMM solvers that take observations."""

from collections.abc import Iterator
from contextlib import contextmanager

import attrs

import markovkit as mk
from markovkit_hidden.emissions import Gaussian
from markovkit_hidden.hidden_markov_model import HiddenModel, HmmParameters
from markovkit_hidden.observations import Observations
from markovkit_hidden.row_layout import RowLayoutOptions

InlineSequence = tuple[str | None, ...]


@attrs.frozen(kw_only=True)
class ObservationOptions(RowLayoutOptions):
    """
    Options:
        sequence: A list of observations, a list of such lists, or a step that gives sequences.
        start: The initial hidden state or distribution, which overrides the model's.
    """

    sequence: InlineSequence | tuple[InlineSequence, ...] | Observations | mk.Sequences
    start: mk.Start | None = None

    @contextmanager
    def prepare_inputs(
        self, model: HiddenModel, context: mk.Context
    ) -> Iterator[tuple[HmmParameters, Observations]]:
        """Yield the parameters and observations. Errors in the block are blamed on "sequence"."""
        parameters = model.build_parameters(self.start, context)
        sequences = self.sequence
        with mk.blame("sequence"):
            if not isinstance(sequences, Observations | mk.Sequences):
                sequences = mk.Sequences.from_python(sequences)
            is_gaussian = isinstance(model.emissions, Gaussian)
            data = self.resolve_rows(Observations.from_sequences(sequences), is_gaussian)
            data = model.emissions.prepare_observations(data)
            data.check_missing_values(context)
            yield parameters, data
