"""Markov chains from short YAML scenarios, guarded by golden files.

The names here are the public API, for programs and for plugins. Each is imported on first use.
"""

from markovkit.data.notebook_display import set_html_renderer
lazy from markovkit.api import check, estimate, read, run, sample, solve, space
lazy from markovkit.component.base import (
    Estimator,
    Executor,
    Point,
    Reader,
    Sampler,
    Solver,
    StateSpace,
    Sweep,
    View,
)
lazy from markovkit.component.context import Context
lazy from markovkit.component.hookspecs import API_VERSION, hookimpl, require_api
lazy from markovkit.component.option_types import (
    Bounds,
    Count,
    Formula,
    Number,
    ParamName,
    ParamValue,
    Positive,
    Start,
    Variables,
)
lazy from markovkit.component.vectorization import Tables, Unbatchable, Vectors
lazy from markovkit.data.edge_list import Edges
lazy from markovkit.data.labeled_arrays import Matrix, Table, Vector
lazy from markovkit.data.sequences import Paths, Sequences
lazy from markovkit.data.states import State, States
lazy from markovkit.errors import InputError, Note, blame
lazy from markovkit.estimators.adjust import Adjust
lazy from markovkit.estimators.dirichlet import Dirichlet
lazy from markovkit.estimators.explicit_matrix import Given
lazy from markovkit.estimators.maximum_likelihood import MaximumLikelihood
lazy from markovkit.estimators.reversible import Reversible
lazy from markovkit.estimators.transition_rules import Rule
lazy from markovkit.golden.check import CheckResult, find_scenarios
lazy from markovkit.io.files import open_text
lazy from markovkit.limits import require_memory
lazy from markovkit.models.discrete_chain import Chain
lazy from markovkit.models.state_exploration import explore
lazy from markovkit.numerics.random.splitmix64 import Stream
lazy from markovkit.readers.edges import EdgeReader
lazy from markovkit.readers.matrix import MatrixReader
lazy from markovkit.readers.sequences import SequenceReader
lazy from markovkit.readers.table import TableReader
lazy from markovkit.report.notebook import render_notebook_html
lazy from markovkit.runner.assertions import ExpectationError
lazy from markovkit.runner.run import Results
lazy from markovkit.samplers.bridge import Bridge
lazy from markovkit.samplers.greedy import Greedy
lazy from markovkit.samplers.occupancy import Occupancy
lazy from markovkit.samplers.paths import RandomPaths
lazy from markovkit.solvers.absorption import Absorption
lazy from markovkit.solvers.communicating_classes import Structure
lazy from markovkit.solvers.convergence import Convergence
lazy from markovkit.solvers.first_passage import Passage
lazy from markovkit.solvers.hitting import Hitting
lazy from markovkit.solvers.hypothesis_tests import Diagnose
lazy from markovkit.solvers.likelihood import Likelihood
lazy from markovkit.solvers.matrix_power import Power
lazy from markovkit.solvers.mixing import Mixing
lazy from markovkit.solvers.posterior_intervals import Intervals
lazy from markovkit.solvers.predict import Predict
lazy from markovkit.solvers.rewards import Rewards
lazy from markovkit.solvers.sensitivity import Sensitivity
lazy from markovkit.solvers.stationary import Stationary
lazy from markovkit.solvers.summary_statistics import Summary
lazy from markovkit.solvers.transient_distribution import Distribution
lazy from markovkit.spaces.history import History
lazy from markovkit.spaces.labels import Labels
lazy from markovkit.spaces.product import Product
lazy from markovkit.spaces.range import Range

# The lambda defers the import of the report package until a notebook displays a value.
set_html_renderer(lambda value: render_notebook_html(value))

__all__ = [
    "API_VERSION",
    "Absorption",
    "Adjust",
    "Bounds",
    "Bridge",
    "Chain",
    "CheckResult",
    "Context",
    "Convergence",
    "Count",
    "Diagnose",
    "Dirichlet",
    "Distribution",
    "EdgeReader",
    "Edges",
    "Estimator",
    "Executor",
    "ExpectationError",
    "Formula",
    "Given",
    "Greedy",
    "History",
    "Hitting",
    "InputError",
    "Intervals",
    "Labels",
    "Likelihood",
    "Matrix",
    "MatrixReader",
    "MaximumLikelihood",
    "Mixing",
    "Note",
    "Number",
    "Occupancy",
    "ParamName",
    "ParamValue",
    "Passage",
    "Paths",
    "Point",
    "Positive",
    "Power",
    "Predict",
    "Product",
    "RandomPaths",
    "Range",
    "Reader",
    "Results",
    "Reversible",
    "Rewards",
    "Rule",
    "Sampler",
    "Sensitivity",
    "SequenceReader",
    "Sequences",
    "Solver",
    "Start",
    "State",
    "StateSpace",
    "States",
    "Stationary",
    "Stream",
    "Structure",
    "Summary",
    "Sweep",
    "Table",
    "TableReader",
    "Tables",
    "Unbatchable",
    "Variables",
    "Vector",
    "Vectors",
    "View",
    "blame",
    "check",
    "estimate",
    "explore",
    "find_scenarios",
    "hookimpl",
    "open_text",
    "read",
    "require_api",
    "require_memory",
    "run",
    "sample",
    "solve",
    "space",
]
