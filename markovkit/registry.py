"""The registry of components from the core, installed plugins and local plugin files."""

import gc
import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from pathlib import Path
from types import ModuleType, NoneType
lazy import traceback

from markovkit.component.base import COMPONENT_KINDS, View
from markovkit.component.entry import RESERVED_STEP_KEYS, ComponentEntry
from markovkit.component.manifest import MANIFEST
from markovkit.errors import InputError, listed, quoted, suggest_choice
lazy from markovkit.component.hook_loading import call_hooks

__all__ = [
    "BUILTIN_PACKAGES",
    "CORE_PLUGIN",
    "RESERVED_STEP_KEYS",
    "ComponentEntry",
    "Registry",
    "get_default_registry",
    "select_entry",
]

CORE_PLUGIN = "markovkit"
BUILTIN_PACKAGES = tuple(
    f"markovkit.{name}"
    for name in ("spaces", "readers", "estimators", "solvers", "samplers", "sweeps", "executors")
)


@contextmanager
def _disable_garbage_collection() -> Iterator[None]:
    """Pause the collector: imports allocate many objects and no garbage, so it only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Registry:
    """All components, by verb and name, and the error of each plugin that failed to load.

    The manifest stands in for the hooks of built-in and bundled packages, so that a run imports
    only the components that it uses. `entries` and `load_errors` call those hooks too.

    Args:
        plugins: Python files, or modules or objects with hooks, in addition to installed plugins.
    """

    @_disable_garbage_collection()
    def __init__(self, plugins: Iterable[object] = ()) -> None:
        self._load_errors: dict[str, str] = {}
        self._entry_groups: list[list[ComponentEntry]] = []  # One for each plugin or package.
        # The plugin name and the package of each group that is from the manifest, by its index.
        self._deferred_packages: dict[int, tuple[str, str]] = {}
        for package in BUILTIN_PACKAGES:
            self._add_from_manifest(CORE_PLUGIN, package)
        for name, entry_point in _find_entry_points():
            if not self._add_from_manifest(name, entry_point.value):
                self._entry_groups.append(self._try_load_plugin(name, entry_point.load))
        self._entry_groups += map(self._load_extra_plugin, plugins)

    def _add_from_manifest(self, plugin_name: str, package: str) -> bool:
        """Add the entries of `package`, and return whether it is in the manifest."""
        entries = [
            ComponentEntry(record.verb, record.name, plugin_name, record)
            for record in MANIFEST
            if record.package == package
        ]
        if entries:
            self._deferred_packages[len(self._entry_groups)] = (plugin_name, package)
            self._entry_groups.append(entries)
        return bool(entries)

    def _load_extra_plugin(self, plugin: object) -> list[ComponentEntry]:
        if not isinstance(plugin, str | Path):
            return call_hooks(getattr(plugin, "__name__", type(plugin).__name__), plugin)
        path = Path(plugin)
        if not path.is_file():
            raise InputError(f"there is no plugin file {plugin}")
        return self._try_load_plugin(path.stem, partial(_import_plugin_file, path))

    def _try_load_plugin(
        self, name: str, import_plugin: Callable[[], object]
    ) -> list[ComponentEntry]:
        try:
            return call_hooks(name, import_plugin())
        except (Exception, SystemExit) as error:
            self._load_errors[name] = f"{type(error).__name__}: {error}{_format_module_line(error)}"
            return []

    @_disable_garbage_collection()
    def _load_deferred_packages(self) -> None:
        for index, (name, package) in self._deferred_packages.items():
            import_package = partial(importlib.import_module, package)
            self._entry_groups[index] = self._try_load_plugin(name, import_package)
        self._deferred_packages = {}

    @property
    def entries(self) -> list[ComponentEntry]:
        """Every component. This imports all of them."""
        self._load_deferred_packages()
        return list(chain.from_iterable(self._entry_groups))

    @property
    def load_errors(self) -> dict[str, str]:
        """The error of each plugin that failed to load, by name. This imports every component."""
        self._load_deferred_packages()
        return self._load_errors

    def find_entries(self, verb: str, name: str) -> list[ComponentEntry]:
        """Return the entries that match `name` or `plugin:name`, those of the core first."""
        plugin_name, _, component_name = name.rpartition(":")
        matches = [
            entry
            for entry in chain.from_iterable(self._entry_groups)
            if entry.name == component_name
            and entry.verb == verb
            and plugin_name in ("", entry.plugin)
        ]
        if matches:
            return matches
        if self._deferred_packages:  # The hooks may register more than an outdated manifest lists.
            self._load_deferred_packages()
            return self.find_entries(verb, name)
        hint_lines = [self._suggest_component(verb, name)]
        for failed_plugin, message in self.load_errors.items():
            hint_lines.append(f"the plugin {quoted(failed_plugin)} failed to load: {message}")
        raise InputError(f'there is no "{verb}: {name[:60]}"', hint="\n".join(hint_lines))

    def _suggest_component(self, verb: str, name: str) -> str:
        component_name = name.rpartition(":")[2]
        for entry in self.entries:
            if entry.name == component_name and entry.verb in COMPONENT_KINDS:
                return f'did you mean "{entry}"?'
        names = dict.fromkeys(entry.name for entry in self.entries if entry.verb == verb)
        return suggest_choice(name, names, fallback="") or f"choose from {listed(names, 60)}"

    def find_view(self, result: object) -> View[object] | None:
        """Return an instance of the last registered view that accepts `result`."""
        views = [
            entry
            for entry in chain.from_iterable(self._entry_groups)
            if entry.verb == "view"
            and entry.may_accept(type(result))
            and isinstance(result, entry.input_types)
        ]
        return views[-1].cls() if views else None


@cache
def get_default_registry() -> Registry:
    """Return the registry of built-in components and installed plugins, loaded on first use."""
    return Registry()


def select_entry(entries: Sequence[ComponentEntry]) -> ComponentEntry:
    """Return the first of the matching `entries`, or raise an `InputError` if it is ambiguous.

    A core entry takes precedence, unless another entry has the same input types.
    """
    first, *conflicts = entries
    if first.plugin == CORE_PLUGIN:
        input_types = {*first.input_types, NoneType}
        conflicts = [entry for entry in conflicts if {*entry.input_types, NoneType} == input_types]
    if conflicts:
        choices = listed(f"{entry.plugin}:{entry.name}" for entry in (first, *conflicts))
        raise InputError(f'several plugins provide "{first}"', hint=f"choose from {choices}")
    return first


def _find_entry_points() -> list[tuple[str, importlib.metadata.EntryPoint]]:
    """Return (plugin name, entry point) pairs.

    A third-party plugin whose name is not unique is named after its module.
    """
    # `importlib.metadata.entry_points` takes a tenth of a short run: it parses every package's
    # file, and imports zipfile for the archive that `sys.path` names although it does not exist.
    search_path = [entry for entry in sys.path if Path(entry).exists()]
    unique_entry_points = {
        (entry_point.name, entry_point.value): entry_point
        for distribution in importlib.metadata.distributions(path=search_path)
        if "[markovkit]" in (distribution.read_text("entry_points.txt") or "")
        for entry_point in distribution.entry_points.select(group="markovkit")
    }
    entry_points = sorted(unique_entry_points.values(), key=str)
    names = [CORE_PLUGIN, *(entry_point.name for entry_point in entry_points)]

    def get_plugin_name(entry_point: importlib.metadata.EntryPoint) -> str:
        if names.count(entry_point.name) == 1:
            return entry_point.name
        is_bundled = entry_point.dist is not None and entry_point.dist.name == CORE_PLUGIN
        return entry_point.name if is_bundled else entry_point.module

    return [(get_plugin_name(entry_point), entry_point) for entry_point in entry_points]


def _format_module_line(error: BaseException) -> str:
    """Return " (file:line)" for the innermost module-level frame of `error`, if there is one."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.name == "<module>":
            return f" ({frame.filename}:{frame.lineno})"
    return ""


def _import_plugin_file(path: Path) -> ModuleType:
    module_name = f"markovkit_local_{path.stem}"
    spec = importlib.util.spec_from_file_location(module_name, path)
    if spec is None or spec.loader is None:
        raise ImportError("a plugin file must end in .py")
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
