"""The lower layers of the public API, for plugins; docs/toolkit.md describes each name.

The imports are lazy, so a plugin loads only the modules that it uses.
"""

lazy from markovkit.component.batch_partition import find_first_error, resolve_condition
lazy from markovkit.component.option_types import ProbabilityEntry, Rest
lazy from markovkit.data.interop import Frame
lazy from markovkit.data.raw_matrix import RawMatrix
lazy from markovkit.data.states import END, START, Histories
lazy from markovkit.data.table_columns import convert_to_floats, factorize_cells, get_column
lazy from markovkit.errors import listed, quoted, suggest_choice, suggestion
lazy from markovkit.executors.worker_pool import (
    SINGLE_THREAD_ENVIRONMENT,
    TaskPayload,
    Workers,
    defer_interrupts,
)
lazy from markovkit.inference.allowed_transitions import add_matrices, build_unobserved_transitions
lazy from markovkit.inference.intervals import (
    IntervalOptions,
    compute_parameter_intervals,
    compute_result_intervals,
)
lazy from markovkit.inference.resampling import MIN_LOG_WEIGHT, resampled
lazy from markovkit.inference.transition_counts import build_absorbing_mask
lazy from markovkit.io.files import get_format_suffix, matching_files, open_bytes, replacing
lazy from markovkit.io.tables.data_table import DataTable, open_table
lazy from markovkit.io.tables.event_log import EventLogOptions, read_event_log
lazy from markovkit.io.tables.labels import (
    LabelColumn,
    LabelOptions,
    LetterCaseOptions,
    is_total_label,
)
lazy from markovkit.io.tables.number_formats import parse_numbers
lazy from markovkit.io.tables.row_filter import ColumnFilter, build_filters
lazy from markovkit.io.tables.source import Delimited
lazy from markovkit.io.tables.typed_sources import MemorySource
lazy from markovkit.models.analysis.absorption import AbsorptionOptions, analyze_absorption
lazy from markovkit.models.analysis.diagnostics import solving
lazy from markovkit.models.analysis.first_passage import analyze_passage
lazy from markovkit.models.analysis.history_aggregation import (
    HistoryAggregator,
    compute_expectation,
)
lazy from markovkit.models.analysis.hitting import HittingOptions, analyze_hitting
lazy from markovkit.models.analysis.rewards import RewardOptions, RewardsResult, analyze_rewards
lazy from markovkit.models.analysis.sensitivity import (
    SensitivityOptions,
    SensitivityResult,
    analyze_sensitivity,
)
lazy from markovkit.models.analysis.stationary import (
    StationaryOptions,
    StationaryResult,
    analyze_stationary,
)
lazy from markovkit.models.analysis.structure import StructureResult, analyze_structure
lazy from markovkit.models.finite_model import FiniteModel
lazy from markovkit.models.fit_result import FitResult, Posterior
lazy from markovkit.models.matrix_construction import (
    build_sparse_matrix,
    label_rows,
    resolve_declared_states,
    select_storage,
    should_use_fractions,
)
lazy from markovkit.models.model_batch import ModelBatch
lazy from markovkit.models.row_validation import validate_distribution, validate_rows
lazy from markovkit.models.state_selection import list_states, state_mask
lazy from markovkit.numerics.analysis.matrix_power import renormalize_rows
lazy from markovkit.numerics.analysis.reachability import Reaching
lazy from markovkit.numerics.analysis.stationary_distribution import (
    by_destination,
    ending,
    shares_within_classes,
)
lazy from markovkit.numerics.arrays import (
    Array,
    as_number_array,
    compute_offsets,
    make_zeros,
    sum_by,
)
lazy from markovkit.numerics.counting_sort import sort_by_group
lazy from markovkit.numerics.csr_matrix import Sparse
lazy from markovkit.numerics.graph import classes
lazy from markovkit.numerics.jit import Kernel
lazy from markovkit.numerics.linear.solve_monitor import SolveMonitor
lazy from markovkit.numerics.linear.transient_system import Transient
lazy from markovkit.numerics.random.alias_table import (
    AliasTable,
    alias_table,
    locate_slot,
    resolve_slot,
)
lazy from markovkit.numerics.random.splitmix64 import GAMMA, mix_bits
lazy from markovkit.numerics.random.variates import (
    sample_dirichlet,
    sample_log_gamma,
    sample_normal,
)
lazy from markovkit.numerics.statistics.transition_counting import (
    GAP,
    count_moves,
    factorize_keys,
    histories,
    iterate_chunks,
)
lazy from markovkit.numerics.thread_pool import in_slices, thread_count
lazy from markovkit.sweeps.grid import NumberRange

__all__ = [
    "END",
    "GAMMA",
    "GAP",
    "MIN_LOG_WEIGHT",
    "SINGLE_THREAD_ENVIRONMENT",
    "START",
    "AbsorptionOptions",
    "AliasTable",
    "Array",
    "ColumnFilter",
    "DataTable",
    "Delimited",
    "EventLogOptions",
    "FiniteModel",
    "FitResult",
    "Frame",
    "Histories",
    "HistoryAggregator",
    "HittingOptions",
    "IntervalOptions",
    "Kernel",
    "LabelColumn",
    "LabelOptions",
    "LetterCaseOptions",
    "MemorySource",
    "ModelBatch",
    "NumberRange",
    "Posterior",
    "ProbabilityEntry",
    "RawMatrix",
    "Reaching",
    "Rest",
    "RewardOptions",
    "RewardsResult",
    "SensitivityOptions",
    "SensitivityResult",
    "SolveMonitor",
    "Sparse",
    "StationaryOptions",
    "StationaryResult",
    "StructureResult",
    "TaskPayload",
    "Transient",
    "Workers",
    "add_matrices",
    "alias_table",
    "analyze_absorption",
    "analyze_hitting",
    "analyze_passage",
    "analyze_rewards",
    "analyze_sensitivity",
    "analyze_stationary",
    "analyze_structure",
    "as_number_array",
    "build_absorbing_mask",
    "build_filters",
    "build_sparse_matrix",
    "build_unobserved_transitions",
    "by_destination",
    "classes",
    "compute_expectation",
    "compute_offsets",
    "compute_parameter_intervals",
    "compute_result_intervals",
    "convert_to_floats",
    "count_moves",
    "defer_interrupts",
    "ending",
    "factorize_cells",
    "factorize_keys",
    "find_first_error",
    "get_column",
    "get_format_suffix",
    "histories",
    "in_slices",
    "is_total_label",
    "iterate_chunks",
    "label_rows",
    "list_states",
    "listed",
    "locate_slot",
    "make_zeros",
    "matching_files",
    "mix_bits",
    "open_bytes",
    "open_table",
    "parse_numbers",
    "quoted",
    "read_event_log",
    "renormalize_rows",
    "replacing",
    "resampled",
    "resolve_condition",
    "resolve_declared_states",
    "resolve_slot",
    "sample_dirichlet",
    "sample_log_gamma",
    "sample_normal",
    "select_storage",
    "shares_within_classes",
    "should_use_fractions",
    "solving",
    "sort_by_group",
    "state_mask",
    "suggest_choice",
    "suggestion",
    "sum_by",
    "thread_count",
    "validate_distribution",
    "validate_rows",
]
