"""A pytest plugin that runs scenarios as golden-file tests."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("markovkit_scenarios", "Directories whose scenarios run as tests.", "paths")
    parser.addini("markovkit_plugins", "Local plugin files that those scenarios need.", "paths")
    parser.getgroup("markovkit").addoption(
        "--markovkit-update", action="store_true", help="Write changed results to golden files."
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getini("markovkit_scenarios"):
        # markovkit is imported only if scenarios are configured. A `lazy import` would not defer
        # it, because pytest reads every attribute of a plugin module.
        from markovkit_pytest.collection import ScenarioCollectionPlugin

        config.pluginmanager.register(ScenarioCollectionPlugin(config))
