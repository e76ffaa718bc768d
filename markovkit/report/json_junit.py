"""Machine-readable output: results as JSON, and golden-file checks as JUnit XML."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
lazy from xml.etree import ElementTree

from markovkit.component.result_access import get_result_fields
from markovkit.golden.check import CheckResult
from markovkit.golden.serialization import to_json_value
from markovkit.report.overwrite import read_file_header
from markovkit.report.text_wrapping import escape_control_characters
from markovkit.runner.run import Results


def render_json(results: Results) -> str:
    fields_by_step = {name: get_result_fields(result) for name, result in results.items()}
    return json.dumps(
        to_json_value({"results": fields_by_step, "diagnostics": results.diagnostics})
    )


def is_junit_report(path: Path) -> bool:
    """Return whether `path` has the output of `render_junit_xml`."""
    pattern = rb'<\?xml [^>]*>\s*<testsuite [^>]*name="markovkit"'
    return re.match(pattern, read_file_header(path)) is not None


def render_junit_xml(check_results: Sequence[CheckResult]) -> bytes:
    """Return a test case per scenario. Exit status 1 is a failure, and 2 is an error."""
    exit_statuses = [check_result.exit_status for check_result in check_results]
    test_suite = ElementTree.Element(
        "testsuite",
        tests=str(len(exit_statuses)),
        failures=str(exit_statuses.count(1)),
        errors=str(exit_statuses.count(2)),
        name="markovkit",
    )
    for check_result in check_results:
        test_case = ElementTree.SubElement(
            test_suite,
            "testcase",
            classname="markovkit",
            name=escape_control_characters(str(check_result.path)),
            time=f"{check_result.seconds:.3f}",
        )
        if check_result.exit_status != 0:
            tag = "failure" if check_result.exit_status == 1 else "error"
            details = ElementTree.SubElement(test_case, tag, message=check_result.status)
            details.text = "\n".join(map(escape_control_characters, check_result.lines))
    document: bytes = ElementTree.tostring(test_suite, encoding="utf-8", xml_declaration=True)
    return document
