"""JUnit XML, in the dialects that test runners write."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from operations.text import head_and_tail

from . import limits, naming, newman, xml_stream
from .decoding import Source
from .json_values import count_of
from .junit_case import FAULTS, OUTPUT, Case
from .problems import UnreadableFile, quoted
from .reasons import only_logs, times_failed
from .records import Overall, ResultRecord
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
# The entries that stand for a package or a class when it fails as a whole.
_GO_STAND_INS = ("[build failed]", "[setup failed]", "TestMain", "Failure")
_JVM_STAND_INS = ("initializationError", "classMethod", "executionError")


@dataclass(slots=True)
class _Suite:
    name: str = ""
    # Its name after those of the suites around it.
    path: str = ""
    file: str = ""
    browser: str = ""
    has_id: bool = False
    request: newman.Request | None = None
    cases: int = 0
    # Its own <error> and <failure> elements, as if it were a test.
    own: Case | None = None
    # Failures and errors: by its totals, in its entries, and those that inner suites leave out.
    declared: int = 0
    shown: int = 0
    unshown_within: int = 0
    has_passes: bool = False
    sound_classes: set[str] = field(default_factory=set)
    log: Capture | None = None
    # Bazel reports a target as one case, and gives its log afterwards, on the suite.
    awaiting_log: ResultRecord | None = None
    # pytest-rerunfailures writes a failed attempt as a pass, and then the test again.
    may_be_rerun: ResultRecord | None = None


class _Report:
    """Turns the parser's events into records, which wait in `ready`."""

    def __init__(self, overall: Overall) -> None:
        self.ready: list[ResultRecord] = []
        self._overall = overall
        self._open: list[tuple[str, Capture | None]] = []
        self._suites = [_Suite()]
        self._cases: list[Case] = []
        self._root_has_id = False
        self._root_name = ""

    def start(self, tag: str, attributes: dict[str, str], line: int) -> None:
        if not self._open:
            _check_root(tag, line)
            self._root_has_id = tag == "testsuites" and attributes.get("id") is not None
            if tag != "testsuite":
                self._root_name = attributes.get("name", "")
                self._suites[0].declared = _declared(attributes)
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
        elif parent == "testsuite" and tag == "system-err" and self._suites[-1].request:
            capture = self._suites[-1].request.log
        elif parent in _ROOTS and tag in FAULTS:
            suite = self._suites[-1]
            suite.own = suite.own or Case({})
            capture = suite.own.child(tag, attributes)
        self._open.append((tag, capture))

    def text(self, text: str) -> None:
        if capture := self._open[-1][1]:
            capture.add(text)

    def end(self) -> None:
        tag, _ = self._open.pop()
        if tag == "testcase":
            self._finish_case(self._cases.pop(), self._suites[-1])
        elif tag == "testsuite":
            self._finish_suite(self._suites.pop())
        if not self._open:
            self._finish_suite(self._suites.pop())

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
            has_id="id" in attributes,
            request=newman.Request.of(attributes.get("id", "")),
            declared=_declared(attributes),
        )

    def _finish_case(self, case: Case, suite: _Suite) -> None:
        suite.cases += 1
        record = self._record(case, suite)
        failures = times_failed(record.trace) if record.status == "failed" else 0
        suite.shown += max(case.faults, failures) + case.retries
        if suite.request:
            suite.request.explain(record)
        if record.status == "passed":
            self._note_pass(case, suite)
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

    def _record(self, case: Case, suite: _Suite) -> ResultRecord:
        given, classname = case.attributes, case.classname
        name = given.get("name", "").strip() or f"Unnamed test {suite.cases}"
        record = case.record(named := _name(name, case, suite))
        if self._is_request(suite, classname, name):
            record.former = named
            record.identity, record.title, record.spec = naming.request_name(
                name, classname, suite.name
            )
        if record.status == "failed" and naming.is_go_test(name):
            record.parents = tuple(_name(p, case, suite).identity for p in naming.go_parents(name))
            record.has_own_error = not only_logs(record.message, record.trace)
        return record

    def _is_request(self, suite: _Suite, classname: str, name: str) -> bool:
        """Newman writes a suite for each request, and its collection's name as every class."""
        if not (suite.name and classname.isalnum()) or classname == "test":
            return False
        is_check = (suite.has_id and " " in name) or naming.is_same_word(classname, self._root_name)
        return is_check and not naming.is_same_word(classname, suite.name)

    def _note_pass(self, case: Case, suite: _Suite) -> None:
        """Its package, class or module was built and loaded."""
        suite.has_passes, classname = True, case.classname
        if classname in suite.sound_classes or " " in classname:
            return
        suite.sound_classes.add(classname)
        if suite.name == "pytest":
            parts = classname.split(".", limits.DEPTH)
            modules = (".".join(parts[: end + 1]) for end in range(len(parts)))
            names = [naming.junit_name(module, "", suite.name, "", "") for module in modules]
        else:
            is_go = naming.is_go_test(case.attributes.get("name", ""))
            stand_ins = _GO_STAND_INS if is_go else (*_JVM_STAND_INS, classname, "Unnamed test 1")
            names = [_name(name, case, suite) for name in stand_ins]
            if is_go:  # gotestsum gives TestMain no class, and external tests are a package apart.
                others = (("TestMain", ""), ("[build failed]", f"{classname}_test"))
                names += [naming.junit_name(*other, suite.name, suite.file, "") for other in others]
        self._overall.sound_suites.update(name.identity for name in names)

    def _finish_suite(self, suite: _Suite) -> None:
        self._release(suite)
        name = naming.suite_name(suite.path or self._root_name, suite.file, suite.browser)
        ran_well = suite.has_passes
        if suite.request:
            self.ready += suite.request.own_failure(name)
            suite.shown += len(suite.request.errors)
            ran_well = not suite.request.errors  # It may have no checks.
        if suite.own:
            self.ready.append(suite.own.record(name))
            suite.shown += suite.own.faults
        unshown = max(suite.declared - suite.shown, suite.unshown_within)
        if ran_well and not unshown:
            self._overall.sound_suites.add(name.identity)
        if self._suites:
            outer = self._suites[-1]
            outer.shown += suite.shown
            outer.unshown_within += unshown
            outer.has_passes |= suite.has_passes
        else:
            self._overall.unshown = unshown

    def _release(self, suite: _Suite) -> None:
        if suite.may_be_rerun:
            self.ready.append(suite.may_be_rerun)
            suite.may_be_rerun = None
        if record := suite.awaiting_log:
            if suite.log and suite.cases == 1:
                record.trace = head_and_tail(output(str(suite.log)), limits.TRACE_BYTES)
            self.ready.append(record)
            suite.awaiting_log = None


def read(source: Source, overall: Overall) -> Iterator[ResultRecord]:
    report = _Report(overall)
    for _ in xml_stream.feed(source, report):
        yield from report.ready
        report.ready.clear()


def _name(name: str, case: Case, suite: _Suite) -> naming.Name:
    # Node's runner gives every test the class "test", so only its suites tell them apart.
    is_node = case.classname == "test" and suite.name != "pytest"
    return naming.junit_name(
        name,
        "" if is_node else case.classname,
        suite.path if is_node else suite.name,
        case.attributes.get("file") or suite.file,
        suite.browser,
    )


def _declared(attributes: dict[str, str]) -> int:
    return sum(count_of(attributes.get(name)) or 0 for name in ("failures", "errors"))


def _check_root(tag: str, line: int) -> None:
    if tag not in _ROOTS:
        kind = _OTHER_ROOTS.get(tag) or f"XML whose root is {quoted(tag)}"
        cause = f"This is {kind}, not a JUnit report, whose root is <testsuites> or <testsuite>."
        raise UnreadableFile(cause, line)
