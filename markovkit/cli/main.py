"""The root command, and the mapping from exceptions to exit statuses."""

import importlib
import sys
from typing import override

import click

from markovkit.cli.options import plugin_option
from markovkit.cli.output import configure_streams, print_errors
from markovkit.errors import InputError
from markovkit.numerics.interrupt_watchdog import EXIT_INTERRUPTED
lazy from markovkit.golden.check import format_error_lines

# The module and the attribute of each command, which is imported only if it is used.
_COMMANDS = {
    "run": ("run", "run_scenario"),
    "check": ("golden", "check_golden_files"),
    "update": ("golden", "update_golden_files"),
    "serve": ("serve", "serve_scenario"),
    "demo": ("golden", "run_demo"),
    "list": ("list_components", "list_components"),
    "schema": ("list_components", "print_schema"),
    "new": ("new", "new_group"),
}
_EXIT_ERROR = 2


class _RootGroup(click.Group):
    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the commands in the order of `_COMMANDS`. Click sorts them by default."""
        return list(_COMMANDS)

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name, Click suggests one of the commands that have been added.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            module_name, attribute = _COMMANDS[name]
            module = importlib.import_module(f"markovkit.cli.{module_name}")
            self.add_command(getattr(module, attribute))
        return super().get_command(ctx, cmd_name)

    @override
    def invoke(self, ctx: click.Context) -> object:
        configure_streams()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            print_errors(format_error_lines(error))
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)
        except click.ClickException, click.exceptions.Exit, click.Abort:
            raise
        except Exception:
            # A bug in a component. Python's exit status 1 would mean that a result differs.
            sys.excepthook(*sys.exc_info())
        raise click.exceptions.Exit(_EXIT_ERROR)


@click.group(cls=_RootGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="markovkit", message="markovkit %(version)s")
@plugin_option
def main() -> None:
    """Run Markov-chain scenarios from YAML, and test them against golden files.

    Start with "markovkit run mood".

    Exit status: 0 success; 1 a result differs, an "expect" fails or a golden file is missing;
    2 invalid input.
    """
