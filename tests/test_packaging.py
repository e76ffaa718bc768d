"""Installation of markovkit and of plugins with pip. No test accesses a package index."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from click.testing import CliRunner

from markovkit.cli import main

ROOT = Path(__file__).parents[1]
# Source directory: installed package.
PACKAGES = {"markovkit": "markovkit", "scenarios": "markovkit_scenarios"} | {
    path.relative_to(ROOT).as_posix(): path.name for path in ROOT.glob("plugins/*/markovkit_*")
}
OFFLINE_FLAGS = ("--no-index", "--no-build-isolation", "--disable-pip-version-check")


def run_command(*command, expected_status=0, python_path="", cwd=None):
    """Assert the exit status of `command`, and return its stdout followed by its stderr."""
    # Without bytecode caching, every call would recompile pip and NumPy.
    environment = os.environ | {"PYTHONPATH": str(python_path), "PYTHONDONTWRITEBYTECODE": ""}
    process = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, cwd=cwd, env=environment
    )
    output = process.stdout + process.stderr
    assert process.returncode == expected_status, output
    return output


def install_packages(target_directory, *packages):
    flags = (*OFFLINE_FLAGS, "--no-deps", "--no-compile", "--target", target_directory)
    run_command(sys.executable, "-m", "pip", "install", *flags, *packages)


def copy_source_tree(destination):
    ignored = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    return shutil.copytree(ROOT, destination, ignore=ignored)


def list_files(directory):
    return {path.relative_to(directory) for path in directory.rglob("*") if path.is_file()}


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_install_includes_every_file_and_runs_demo(tmp_path):
    repository = copy_source_tree(tmp_path / "source")
    site_packages = tmp_path / "site"
    git_identity = ("-c", "user.name=t", "-c", "user.email=t@test")
    run_command("git", "init", repository)
    run_command("git", "-C", repository, "add", ".")
    run_command("git", "-C", repository, *git_identity, "commit", "-m", "t")
    install_packages(site_packages, f"git+{repository.as_uri()}")

    for source_directory, package in PACKAGES.items():
        assert list_files(site_packages / package) == list_files(repository / source_directory)
    shutil.rmtree(repository)
    demo_command = (sys.executable, "-m", "markovkit", "demo")
    assert "match" in run_command(*demo_command, cwd=tmp_path, python_path=site_packages)


@pytest.fixture(scope="module")
def run_in_venv(tmp_path_factory):
    """A function that runs a program in a new virtual environment that has the built wheel.

    The dependencies are symlinked from the current environment.
    """
    root = tmp_path_factory.mktemp("venv")
    venv.create(root / "env", symlinks=True)
    venv_paths = sysconfig.get_paths("venv", dict.fromkeys(("base", "platbase"), root / "env"))
    dependency_directory = root / "dependencies"
    dependency_directory.mkdir()
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if "markovkit" not in path.name:
            (dependency_directory / path.name).symlink_to(path)
    Path(venv_paths["purelib"], "dependencies.pth").write_text(str(dependency_directory))
    scripts_directory = Path(venv_paths["scripts"])

    def run_in_venv(program, *arguments, cwd=root, expected_status=0):
        if program == "markovkit":
            command = [scripts_directory / "markovkit"]
        else:
            command = [scripts_directory / "python", "-m", program]
        return run_command(*command, *arguments, cwd=cwd, expected_status=expected_status)

    assert "No module named" in run_in_venv("markovkit.cli", expected_status=1)
    run_in_venv("pip", "wheel", *OFFLINE_FLAGS, "--no-deps", copy_source_tree(root / "source"))
    run_in_venv("pip", "install", *OFFLINE_FLAGS, "--no-compile", *root.glob("markovkit-*.whl"))
    shutil.rmtree(root / "source")
    return run_in_venv


def test_scaffolded_plugin_installs_and_passes_its_tests(run_in_venv, tmp_path):
    run_in_venv("markovkit", "new", "plugin", "my-plugin", cwd=tmp_path)
    plugin_directory = tmp_path / "my-plugin"
    run_in_venv("pip", "install", *OFFLINE_FLAGS, ".[test]", cwd=plugin_directory)
    shutil.rmtree(plugin_directory / "src")
    assert "10 passed" in run_in_venv("pytest", cwd=plugin_directory)
    assert "1 match" in run_in_venv("markovkit", "check", cwd=plugin_directory)


def test_plugin_tutorial_produces_documented_output(run_in_venv, tmp_path):
    page = (ROOT / "docs/plugins.md").read_text(encoding="utf-8")
    code_blocks = {}
    for language, source in re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        code_blocks.setdefault(language, []).append(source)
    plugin_directory = tmp_path / "sojourn"
    new_command, cd_command, install_command, test_command = code_blocks["sh"][0].splitlines()
    assert (cd_command, test_command) == ("cd sojourn", "pytest")
    run_in_venv(*new_command.split(), cwd=tmp_path)
    run_in_venv(*install_command.replace('"', "").split(), *OFFLINE_FLAGS, cwd=plugin_directory)

    module_path = plugin_directory / "src/markovkit_sojourn/__init__.py"
    solver_source, imports, *component_sources = code_blocks["python"]
    assert solver_source in module_path.read_text()
    module_path.write_text("\n".join([imports, module_path.read_text(), *component_sources]))
    (plugin_directory / "scenarios/ratings.txt").write_text(*code_blocks["text"])
    (plugin_directory / "scenarios/ratings.yaml").write_text(*code_blocks["yaml"])
    for transcript in code_blocks["console"][0].split("$ ")[1:]:
        command, _, expected_output = transcript.partition("\n")
        assert expected_output in run_in_venv(*command.split(), cwd=plugin_directory)


# Plugin name: the replacement that introduces a defect into the scaffolded module.
DEFECTS = {
    "raising": ("import math", "raise RuntimeError('no license')"),
    "misspelled": ("def markovkit_solvers", "def markovkit_solver"),
    "newer": ("mk.require_api(1)", "mk.require_api(99)\nfrom markovkit import NotYet"),
    "left": ('{"left":', '{"duplicate":'),
    "right": ('{"right":', '{"duplicate":'),
    "failing": ("exit_probability = 1 -", "exit_probability = 1 / 0 -"),
}


@pytest.fixture(scope="module")
def run_with_defective_plugins(tmp_path_factory):
    """A function that runs markovkit with the plugins of `DEFECTS`, and returns its output.

    It first writes s.yaml, whose second step uses `solver`.
    """
    root = tmp_path_factory.mktemp("defective")
    for name, (old, new) in DEFECTS.items():
        CliRunner().invoke(main, ["new", "plugin", str(root / name)])
        (module_path,) = (root / name).glob("src/*/__init__.py")
        assert old in module_path.read_text()
        module_path.write_text(module_path.read_text().replace(old, new))
    # This entry point has the same name as a bundled plugin.
    pyproject_path = root / "right/pyproject.toml"
    pyproject_path.write_text(pyproject_path.read_text().replace("\nright =", "\ntext ="))
    site_packages = root / "site"
    install_packages(site_packages, *(root / name for name in DEFECTS))

    def run_with_defective_plugins(*arguments, solver=None, expected_status=0):
        (root / "s.yaml").write_text(
            "steps:\n"
            "  sky: {estimate: given, rows: [[.75, .25], [.5, .5]], states: [sun, rain]}\n"
            f'  days: {{solve: "{solver}"}}\n'
        )
        command = (sys.executable, "-m", "markovkit", *arguments)
        output = run_command(
            *command, cwd=root, python_path=site_packages, expected_status=expected_status
        )
        return " ".join(output.split())

    return run_with_defective_plugins


def test_broken_plugins_are_listed_and_do_not_affect_other_scenarios(run_with_defective_plugins):
    assert "2 match" in run_with_defective_plugins("check", "mood", "three-sentences")
    output = run_with_defective_plugins("list")
    broken_plugins = re.findall(r'The plugin "(\w+)" failed to load', output)
    assert broken_plugins == ["misspelled", "newer", "raising"]


@pytest.mark.parametrize(
    ("name", "reason_pattern"),
    [
        ("raising", r"RuntimeError: no license \(\S+markovkit_raising.__init__.py:3\)"),
        (
            "misspelled",
            r'\w+: there is no hook "markovkit_solver"; did you mean "markovkit_solvers"',
        ),
        ("newer", r"\w+: it needs version 99 of the plugin API, .* upgrade markovkit"),
    ],
)
def test_scenario_using_broken_plugin_reports_load_error(
    run_with_defective_plugins, name, reason_pattern
):
    output = run_with_defective_plugins("run", "s.yaml", solver=name, expected_status=2)
    assert re.search(f'the plugin "{name}" failed to load: {reason_pattern}', output)
    assert "Traceback" not in output


def test_duplicate_component_name_requires_plugin_prefix(run_with_defective_plugins):
    output = run_with_defective_plugins("run", "s.yaml", solver="duplicate", expected_status=2)
    assert 'choose from "left:duplicate", "markovkit_right:duplicate"' in output
    output = run_with_defective_plugins(
        "run", "s.yaml", "--json", solver="markovkit_right:duplicate"
    )
    assert '"sun": 4.0' in output


@pytest.mark.parametrize("command", ["run", "check"])
def test_component_exception_names_step_and_plugin(run_with_defective_plugins, command):
    output = run_with_defective_plugins(command, "s.yaml", solver="failing", expected_status=2)
    assert (
        'ZeroDivisionError: division by zero s.yaml:3:17: the step "days" failed in '
        '"solve: failing", from the plugin failing'
    ) in output
