"""Reads the components of a plugin from its hooks."""

import inspect
from collections.abc import Mapping, Sequence

import pluggy

from markovkit.component import hookspecs
from markovkit.component.entry import ComponentEntry
from markovkit.errors import quoted, suggestion

_HOOK_NAMES = {
    "space": "markovkit_spaces",
    "read": "markovkit_readers",
    "estimate": "markovkit_estimators",
    "solve": "markovkit_solvers",
    "sample": "markovkit_samplers",
    "sweep": "markovkit_sweeps",
    "executor": "markovkit_executors",
    "view": "markovkit_views",
}


def call_hooks(plugin_name: str, plugin: object) -> list[ComponentEntry]:
    """Return the entries that the hooks of `plugin` register. An invalid one raises `TypeError`."""
    # One manager per plugin, so that an error in one plugin does not affect the others.
    manager = pluggy.PluginManager("markovkit")
    manager.add_hookspecs(hookspecs)
    manager.register(plugin, plugin_name)
    _validate_hooks(plugin, manager.get_hookcallers(plugin) or [])
    entries = []
    for verb, hook_name in _HOOK_NAMES.items():
        for classes_by_name in getattr(manager.hook, hook_name)():
            if not isinstance(classes_by_name, Mapping):
                raise TypeError(f"{hook_name} must return a dict from name to class")
            for name, classes in classes_by_name.items():
                for cls in classes if isinstance(classes, Sequence) else [classes]:
                    entries.append(ComponentEntry.from_class(verb, name, cls, plugin_name))
    return entries


def _validate_hooks(plugin: object, hook_callers: Sequence[pluggy.HookCaller]) -> None:
    hook_names = _HOOK_NAMES.values()
    implementations = {caller.name: caller.get_hookimpls()[0] for caller in hook_callers}
    for name, implementation in implementations.items():
        if name not in hook_names and not implementation.optionalhook:
            raise TypeError(f"there is no hook {quoted(name)}{suggestion(name, hook_names)}")
    for name in hook_names:
        if name not in implementations and inspect.isroutine(getattr(plugin, name, None)):
            raise TypeError(f"{name} needs the decorator @markovkit.hookimpl")
    if not implementations:
        raise TypeError("it has no function marked with @markovkit.hookimpl")
