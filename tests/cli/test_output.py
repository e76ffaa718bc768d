"""Commands whose standard streams are closed, or are pipes without a reader."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="requires a POSIX shell")

COMMAND = [sys.executable, "-m", "markovkit"]


@pytest.mark.parametrize("redirection", [">&-", "2>&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize("subcommand", ["run", "check"])
def test_report_is_written_with_closed_streams(write_file, subcommand, redirection):
    shell = ["sh", "-c", f'"$@" {redirection}', "sh"]
    process = subprocess.run(
        [*shell, *COMMAND, subcommand, "mood", "--report", "site"], capture_output=True, text=True
    )
    assert process.returncode == 0
    assert "Error" not in process.stderr
    assert "happy" in Path("site/index.html").read_text()


@pytest.mark.parametrize("arguments", [["run"], ["run", "--json"], ["check"]])
def test_report_is_written_with_broken_pipe(write_file, arguments):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "w") as pipe:
        process = subprocess.run(
            [*COMMAND, *arguments, "mood", "--report", "site"],
            stdout=pipe,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert process.returncode == 0
    assert "Error" not in process.stderr
    assert "happy" in Path("site/index.html").read_text()
