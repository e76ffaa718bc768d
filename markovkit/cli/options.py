"""The options that several commands share."""

from pathlib import Path

import click

lazy from markovkit.registry import Registry


def _store_plugins(context: click.Context, _: click.Parameter, paths: tuple[Path, ...]) -> None:
    context.meta.setdefault("plugins", []).extend(paths)


plugin_option = click.option(
    "--plugin",
    metavar="FILE.py",
    multiple=True,
    type=click.Path(path_type=Path),
    expose_value=False,
    callback=_store_plugins,
    help="Load components from a local file.",
)
report_option = click.option(
    "--report",
    "report_directory",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write a self-contained HTML report to DIR.",
)
download_option = click.option(
    "--download", is_flag=True, help="Download remote files that are not in the cache."
)
force_option = click.option(
    "--force", is_flag=True, help="Replace files even if markovkit did not write them."
)


def load_registry() -> Registry:
    """Return the installed components, and those of every `--plugin` on the command line."""
    return Registry(click.get_current_context().meta.get("plugins", ()))
