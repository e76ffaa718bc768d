"""The entry point of the `markovkit` script and of `python -m markovkit`."""

import atexit
import gc
import importlib

lazy from markovkit.cli import main
lazy from markovkit.numerics.interrupt_watchdog import start_interrupt_watchdog


def run_cli() -> None:
    # Imports create many objects and no garbage. Collecting over them, during start-up and at
    # exit, would take a quarter of a short run.
    gc.disable()
    importlib.import_module("markovkit.cli.run")
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    start_interrupt_watchdog()
    main(prog_name="markovkit")


if __name__ == "__main__":
    run_cli()
