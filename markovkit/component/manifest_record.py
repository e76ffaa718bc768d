"""What the registry knows about a built-in or bundled component without importing it."""

from typing import NamedTuple


class ManifestRecord(NamedTuple):
    """The class `package.class_name`, which a hook of `package` registers as `verb: name`.

    `plugin_input_names` names the input types if the component always needs an instance of one of
    a plugin's classes. It is then imported only for such an input.
    """

    package: str
    verb: str
    name: str
    class_name: str
    plugin_input_names: tuple[str, ...] = ()
