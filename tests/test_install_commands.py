"""markovkit is not on PyPI, so no install command may name it as a package."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DIRECTORIES = ["benchmarks", "docs", "examples", "markovkit", "plugins", "scenarios"]
TEXT_SUFFIXES = {".html", ".ini", ".md", ".py", ".toml", ".txt", ".yaml"}
INSTALL_PATTERN = re.compile(
    r"""\b(?:(?:pip[3x]?|conda|uv\ tool)\ install|(?:uv|poetry)\ add|pipx\ run|uvx)
    (?:\ +[^\s&;|`#]+)*?\ +\\?["']?markovkit(?![\w/-]|\.\w|(?:\[[\w,]*\])?\ *@)""",
    re.VERBOSE,
)


@pytest.mark.parametrize(
    ("command", "names_package"),
    [
        ('pip install "markovkit[dask]"', True),
        ("run `python -m pip install -U numpy markovkit`.", True),
        ("uv add markovkit>=0.1", True),
        ('pip install ".[report]" && markovkit demo', False),
        ("pip install ./markovkit markovkit/ markovkit-0.1.0.whl", False),
        ('pip install "markovkit[dask] @ git+https://example.org/markovkit"', False),
    ],
)
def test_pattern_tells_package_name_from_path(command, names_package):
    assert bool(INSTALL_PATTERN.search(command)) == names_package


def test_no_install_command_names_markovkit_as_package():
    paths = [*ROOT.iterdir(), *(path for name in DIRECTORIES for path in (ROOT / name).rglob("*"))]
    matches = [
        f"{path}: {match[0]}"
        for path in paths
        if path.suffix in TEXT_SUFFIXES
        for match in INSTALL_PATTERN.finditer(path.read_text("utf-8", "replace"))
    ]
    assert matches == []
