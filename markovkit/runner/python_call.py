"""Running one Python call as a one-step plan, and reusing the plans of repeated calls."""

from collections.abc import Mapping
from typing import Any

import attrs

from markovkit.models.conversions import is_convertible
from markovkit.registry import get_default_registry
from markovkit.runner.evaluator import PlanEvaluator
from markovkit.scenario.loader import build_call_plan
from markovkit.scenario.nodes import PythonValueNode
from markovkit.scenario.plan import Plan, ResultReference

type _CacheKey = tuple[object, ...]

_STEP_NAME = ""
_INPUT_NAME = "(input)"
_IMMUTABLE_TYPES = frozenset({str, int, float, bool, type(None)})
_MAX_CACHED_PLANS = 256

# Decoding a call costs more than solving a small chain. These plans hold no input and no seed.
_cached_plans: dict[_CacheKey | None, Plan] = {}


def run_call(
    verb: str, component: object, step_input: object, options: Mapping[str, object], exact: bool
) -> tuple[Any, list[str]]:
    """Return the result of `component` on `step_input`, and its notes."""
    options = dict(options)
    seed = options.pop("seed", 0)
    cache_key = _build_cache_key(verb, component, step_input, options, exact)
    cached_plan = _cached_plans.get(cache_key)
    if cached_plan is not None and type(seed) is int and abs(seed) <= 2**64:
        plan = attrs.evolve(cached_plan, seed=seed) if seed else cached_plan
        evaluator = PlanEvaluator(plan, results={_INPUT_NAME: step_input})
    else:
        step = {verb: component, "seed": seed} | options
        if step_input is not None:
            step["of"] = PythonValueNode("of", step_input)
        plan = build_call_plan(step, get_default_registry(), exact)
        if cache_key is not None:
            _cache_plan(cache_key, plan, type(step_input))
        evaluator = PlanEvaluator(plan)
    return evaluator.evaluate_step(_STEP_NAME), evaluator.diagnostics[_STEP_NAME].notes


def _build_cache_key(
    verb: str, component: object, step_input: object, options: Mapping[str, object], exact: bool
) -> _CacheKey | None:
    """Return what determines the call's plan, or None if some of that is mutable."""
    option_types = tuple(map(type, options.values()))
    if step_input is None or type(component) is not str:
        return None
    if not _IMMUTABLE_TYPES.issuperset(option_types):
        return None
    # The types tell apart values that compare equal, such as 1, 1.0 and True.
    return verb, component, type(step_input), exact, tuple(options.items()), option_types


def _cache_plan(cache_key: _CacheKey, plan: Plan, input_type: type) -> None:
    """Cache `plan`, unless its decoding depended on files or on the value of its input."""
    step = plan.steps[_STEP_NAME]
    is_input_converted = not is_convertible(input_type, step.input_type)
    if step.reads_files or step.component is None or is_input_converted:
        return
    if len(_cached_plans) >= _MAX_CACHED_PLANS:
        _cached_plans.clear()
    step = attrs.evolve(step, input=ResultReference(_INPUT_NAME), seed=None)
    _cached_plans[cache_key] = attrs.evolve(plan, steps={_STEP_NAME: step})
