"""Contract checks for components. They do not depend on a test framework.

    @pytest.mark.parametrize("check", testing.checks("scenarios", plugin="sojourn"), ids=str)
    def test_component_passes_contract_check(check):
        check()

Without pytest, `testing.verify("scenarios", plugin="sojourn")` runs them all.
"""

from markovkit.testing.examples import ContractError, Example, example
from markovkit.testing.suite import Check, checks, verify

__all__ = ["Check", "ContractError", "Example", "checks", "example", "verify"]
