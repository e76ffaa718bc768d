"""Writes the files of `run --out`."""

import filecmp
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from markovkit.component.protocols import SupportsSave
from markovkit.errors import InputError
from markovkit.io.files import replacing
from markovkit.models.discrete_chain import Chain
from markovkit.report.csv_export import build_csv_writers
from markovkit.report.export_record import (
    hash_file,
    read_export_record,
    record_exports,
)
from markovkit.report.overwrite import require_replaceable
from markovkit.runner.run import Results

_MAX_DIAGRAM_EDGES = 500  # Mermaid's default limit.


def write_exports(results: Results, output_directory: Path, force: bool = False) -> list[Path]:
    """Write values as CSV, chains as DOT and Mermaid, and models that have `save` as `.npz`.

    Return the paths written. Nothing is written if one of them is an input of the scenario or,
    without `force`, has content that markovkit did not write.
    """
    writers = _build_writers(results)
    output_paths = [output_directory / file_name for file_name in writers]
    _reject_input_files(output_paths, results)
    if not force:
        _reject_foreign_files(output_paths, results, read_export_record(output_directory))
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write in {output_directory}: {error.strerror}") from None
    written_paths = []
    try:
        for path in output_paths:
            writers[path.name](path)
            written_paths.append(path)
    finally:
        record_exports(output_directory, written_paths)
    return written_paths


def _build_writers(results: Results) -> dict[str, Callable[[Path], None]]:
    """Return a function that writes each file, by file name. Each can be called only once."""
    writers = build_csv_writers(results)
    for name, result in results.items():
        if isinstance(result, Chain):
            writers[f"{name}.dot"] = partial(_write_diagram, result.to_dot)
            writers[f"{name}.mmd"] = partial(_write_diagram, result.to_mermaid)
        elif isinstance(result, SupportsSave) and callable(result.save):
            writers[f"{name}.npz"] = result.save
    return writers


def _reject_input_files(output_paths: Sequence[Path], results: Results) -> None:
    input_paths = results.plan.list_input_files()
    for path in output_paths:
        if path.exists() and any(map(path.samefile, input_paths)):
            raise InputError(
                f"--out would overwrite {path}, which the scenario reads",
                hint="use another directory",
            )


def _reject_foreign_files(
    output_paths: Sequence[Path], results: Results, recorded_hashes: dict[str, str]
) -> None:
    writers = _build_writers(results)

    def is_own_output(path: Path) -> bool:
        if recorded_hashes.get(path.name) == hash_file(path):
            return True
        with tempfile.TemporaryDirectory() as temporary_directory:
            new_path = Path(temporary_directory, path.name)
            writers[path.name](new_path)
            return filecmp.cmp(path, new_path, shallow=False)

    require_replaceable(output_paths, is_own_output)


def _write_diagram(format_diagram: Callable[[int], str], path: Path) -> None:
    with replacing(path) as file:
        file.write(format_diagram(_MAX_DIAGRAM_EDGES).encode(errors="replace"))
