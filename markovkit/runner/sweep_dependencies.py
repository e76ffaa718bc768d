"""Dependency analysis for a sweep: which steps it repeats, reuses, or must run locally."""

from collections.abc import Callable, Iterable, Sequence

from markovkit.scenario.plan import Plan, Step


def find_upstream_steps(
    plan: Plan, step_names: Iterable[str], is_boundary: Callable[[Step], bool] = lambda _: False
) -> list[Step]:
    """Return the named steps and all the steps that they need or collect, transitively.

    A step for which `is_boundary` is true is included, but its dependencies are not followed.
    """
    visited: dict[str, Step] = {}
    stack = list(step_names)
    while stack:
        step = plan.steps[stack.pop()]
        if step.name not in visited and not is_boundary(step):
            stack += [*step.dependencies, *step.collected_steps]
        visited[step.name] = step
    return list(visited.values())


def find_reused_steps(
    sweep_step: Step, upstream_steps: Sequence[Step], swept_params: frozenset[str]
) -> list[str]:
    """Return the names of the steps that run once, and whose results every point receives."""
    repeated_steps = [
        step for step in upstream_steps if not swept_params.isdisjoint(step.transitive_params)
    ]
    constant_names = [
        step.name for step in upstream_steps if swept_params.isdisjoint(step.transitive_params)
    ]
    if any(step.collected_steps for step in repeated_steps):
        return constant_names  # A nested sweep may repeat any of them, and so need their inputs.
    # Data that only a reused model needs is not sent to the workers.
    required_names = {*sweep_step.collected_steps}.union(
        *(step.dependencies for step in repeated_steps)
    )
    return [name for name in constant_names if name in required_names]


def find_file_reading_steps(
    plan: Plan, sweep_step: Step, swept_params: frozenset[str]
) -> list[Step]:
    """Return the repeated steps that must run in a process with access to the scenario's files."""

    def is_boundary(step: Step) -> bool:
        return swept_params.isdisjoint(step.transitive_params) or _needs_files(plan, step)

    return [
        step
        for step in find_upstream_steps(plan, sweep_step.collected_steps, is_boundary)
        if not swept_params.isdisjoint(step.transitive_params) and _needs_files(plan, step)
    ]


def _needs_files(plan: Plan, step: Step) -> bool:
    """Return whether `step` reads files, or is a sweep that repeats a step that does."""
    if step.reads_files:
        return True
    inner_steps = find_upstream_steps(plan, step.collected_steps)
    sweep_steps = [candidate for candidate in (step, *inner_steps) if candidate.collected_steps]
    return any(
        inner_step.reads_files
        and not inner_step.transitive_params.isdisjoint(sweep_step.direct_params)
        for sweep_step in sweep_steps
        for inner_step in inner_steps
    )
