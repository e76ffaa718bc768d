"""Runs the examples in the manual. The examples of a page share a directory and a namespace."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest

import markovkit as mk
from markovkit import toolkit

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The plugin tutorial builds a package, so test_packaging.py runs it.
RUNNABLE_PAGES = [page for page in PAGES if page.stem not in ("plugins", "components")]
CODE_BLOCK_PATTERN = re.compile(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND_PATTERN = re.compile(r"^\$ markovkit (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)

pytestmark = pytest.mark.filterwarnings("ignore::markovkit.Note")


def run_doctest(source, namespace, page_name):
    """Assert that the doctest passes, and return its globals."""
    test = doctest.DocTestParser().get_doctest(source, namespace, page_name, None, 0)
    assert doctest.DocTestRunner(verbose=False).run(test, clear_globs=False).failed == 0
    return test.globs


def assert_transcript_matches(transcript, invoke_cli):
    for command, expected in COMMAND_PATTERN.findall(transcript):
        actual = invoke_cli(*shlex.split(command)).output
        assert doctest.OutputChecker().check_output(expected, actual, doctest.ELLIPSIS), actual


@pytest.mark.parametrize("page", RUNNABLE_PAGES, ids=lambda page: page.stem)
def test_page_examples_run(page, invoke_cli, write_file, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = page.read_text(encoding="utf-8")
    namespace = {}
    for language, file_name, source in CODE_BLOCK_PATTERN.findall(text):
        if file_name:
            write_file(source, file_name)
        if language == "yaml":
            assert mk.run(file_name or write_file(source, "example.yaml"))
        elif language == "python":
            exec(source, namespace)
        elif language == "pycon":
            namespace = run_doctest(source, namespace, page.name)
        elif language == "console":
            assert_transcript_matches(source, invoke_cli)
    if page.stem == "equivalents":
        calls = re.findall(r"\| `((?:mk|model)\.[^`]*)` \|$", text, re.MULTILINE)
        assert len(calls) > 20
        for call in calls:
            exec(call, namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_relative_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:)([\w./-]+)[^)]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_component_reference_is_current():
    script_globals = runpy.run_path(str(ROOT / "docs/generate.py"))
    committed_text = script_globals["OUTPUT_PATH"].read_text(encoding="utf-8")
    assert committed_text == script_globals["render_reference"](), "run docs/generate.py"


def test_toolkit_page_documents_every_exported_name():
    page = (ROOT / "docs/toolkit.md").read_text(encoding="utf-8")
    name_cells = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(name_cells))) == set(toolkit.__all__)
