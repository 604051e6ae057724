"""JUnit XML, in the dialects that test runners write. Declared totals are ignored."""

from collections.abc import Iterator
from dataclasses import dataclass

from operations.text import head_and_tail

from . import limits, naming, xml_stream
from .decoding import Source
from .junit_case import FAULTS, OUTPUT, Case
from .problems import UnreadableFile, Warnings, quoted
from .records import ResultRecord
from .text import Capture, output

_ROOTS = {"testsuites", "testsuite", "testrun"}
_OTHER_ROOTS = {
    "test-run": "an NUnit report",
    "test-results": "an NUnit report",
    "TestRun": "a Visual Studio TRX report",
    "assemblies": "an xUnit.net report",
    "testng-results": "a TestNG report",
    "robot": "a Robot Framework report",
    "report": "a JaCoCo coverage report",
    "coverage": "a coverage report",
    "html": "a web page",
}


@dataclass(slots=True)
class _Suite:
    name: str = ""
    # Its name after those of the suites around it.
    path: str = ""
    file: str = ""
    browser: str = ""
    cases: int = 0
    log: Capture | None = None
    # Bazel reports a target as one case, and gives its log afterwards, on the suite.
    awaiting_log: ResultRecord | None = None
    # pytest-rerunfailures writes a failed attempt as a pass, and then the test again.
    may_be_rerun: ResultRecord | None = None


class _Report:
    """Turns the parser's events into records, which wait in `ready`."""

    def __init__(self, warnings: Warnings) -> None:
        self.ready: list[ResultRecord] = []
        self._warnings = warnings
        self._open: list[tuple[str, Capture | None]] = []
        self._suites = [_Suite()]
        self._cases: list[Case] = []
        self._root_has_id = False

    def start(self, tag: str, attributes: dict[str, str], line: int) -> None:
        if not self._open:
            _check_root(tag, line)
            self._root_has_id = tag == "testsuites" and attributes.get("id") is not None
        elif len(self._open) > limits.DEPTH:
            raise UnreadableFile("The XML is nested too deeply.", line)
        parent, capture = self._open[-1] if self._open else ("", None)
        if tag == "testcase":
            self._cases.append(Case(attributes))
        elif tag == "testsuite":
            self._suites.append(self._suite(attributes))
        elif parent == "testcase":
            capture = self._cases[-1].child(tag, attributes)
        elif parent == "testsuite" and tag in OUTPUT and self._suites[-1].awaiting_log:
            capture = self._suites[-1].log = self._suites[-1].log or Capture(limits.TRACE_BYTES)
        elif parent in _ROOTS and tag in FAULTS:
            message = quoted(attributes.get("message", tag))
            self._warnings.add(
                line, f"A suite reports {message} outside any test; it has no result."
            )
        self._open.append((tag, capture))

    def text(self, text: str) -> None:
        if capture := self._open[-1][1]:
            capture.add(text)

    def end(self) -> None:
        tag, _ = self._open.pop()
        if tag == "testcase":
            self._finish_case(self._cases.pop(), self._suites[-1])
        elif tag == "testsuite":
            self._release(self._suites.pop())

    def _suite(self, attributes: dict[str, str]) -> _Suite:
        outer = self._suites[-1]
        name, host = attributes.get("name", ""), attributes.get("hostname", "")
        # Playwright puts the project, which is usually a browser, where others put the machine.
        is_playwright = self._root_has_id and naming.SCRIPT.search(name)
        return _Suite(
            name=name or outer.name,
            path=" › ".join(filter(None, (outer.path, name[: limits.TITLE_CHARS]))),
            file=attributes.get("file") or attributes.get("filepath") or outer.file,
            browser=host if host and (is_playwright or naming.is_browser(host)) else outer.browser,
        )

    def _finish_case(self, case: Case, suite: _Suite) -> None:
        suite.cases += 1
        given = case.attributes
        classname = given.get("classname") or given.get("class", "")
        # Node's runner gives every test the class "test", so only its suites tell them apart.
        is_node = classname == "test" and suite.name != "pytest"
        name = naming.junit_name(
            given.get("name", "").strip() or f"Unnamed test {suite.cases}",
            "" if is_node else classname,
            suite.path if is_node else suite.name,
            given.get("file") or suite.file,
            suite.browser,
        )
        record = case.record(name)
        if (attempt := suite.may_be_rerun) and attempt.identity == record.identity:
            record.retries = attempt.retries + 1
            attempt.flaky, record.flaky = False, record.status == "passed"
        self._release(suite)
        is_alone_so_far = suite.cases == 1 and len(self._suites) > 1
        if is_alone_so_far and record.status == "failed" and not record.trace:
            suite.awaiting_log = record
        elif suite.name == "pytest" and record.status == "passed":
            suite.may_be_rerun = record
        else:
            self.ready.append(record)

    def _release(self, suite: _Suite) -> None:
        if suite.may_be_rerun:
            self.ready.append(suite.may_be_rerun)
            suite.may_be_rerun = None
        if record := suite.awaiting_log:
            if suite.log and suite.cases == 1:
                record.trace = head_and_tail(output(str(suite.log)), limits.TRACE_BYTES)
            self.ready.append(record)
            suite.awaiting_log = None


def read(source: Source) -> Iterator[ResultRecord]:
    report = _Report(source.warnings)
    for _ in xml_stream.feed(source, report):
        yield from report.ready
        report.ready.clear()


def _check_root(tag: str, line: int) -> None:
    if tag not in _ROOTS:
        kind = _OTHER_ROOTS.get(tag) or f"XML whose root is {quoted(tag)}"
        cause = f"This is {kind}, not a JUnit report, whose root is <testsuites> or <testsuite>."
        raise UnreadableFile(cause, line)
