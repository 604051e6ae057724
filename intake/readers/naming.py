"""What a test is called, and the identity that finds its case again in the next run.

The identity leaves out what changes between runs (machines, checkout folders, browser versions,
shard numbers, object addresses) and keeps what tells tests apart, the browser included. It rests
on the one entry alone, so a partial run names a test just as a full run does.
"""

import hashlib
import re
from functools import lru_cache
from typing import NamedTuple

from . import limits
from .text import fold, one_line, shorten

_BROWSERS = r"chrom(?:e|ium)|firefox|webkit|safari|(?:ms|microsoft)edge|electron|opera"
_BROWSER = re.compile(rf"(?<![a-z])(?:{_BROWSERS})(?![a-z])", re.I)
_BROWSER_VERSION = re.compile(
    rf"((?:{_BROWSERS}|edge)[ _]?(?:headless)?)[ _./]v?\d+(?:[._]\d+)+(?:[ _]?\([^)]*\))?", re.I
)
_DEVICE_WORD = rf"(?:{_BROWSERS}|edge|google|microsoft|mobile|desktop|tablet|headless|beta)"
_ONLY_A_BROWSER = re.compile(rf"{_DEVICE_WORD}(?: {_DEVICE_WORD})*")
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{6,}|(?<=[\w;])@[0-9a-f]{6,8}\b(?!\.\w)")
_RUN_DETAIL = re.compile(
    r"\b(?:shard|worker|node|run|build|attempt)[ _#-]*\d+(?:(?:/| of )\d+)?"
    r"|\d{4}-\d\d-\d\d(?:[T _][\d:.-]+Z?)?",
    re.I,
)
_SOURCE_FILE = re.compile(r"\.(?:[cm]?[jt]sx?|py|rb|php|feature|dll|exs|dart)$")
SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_GO_TEST = re.compile(r"(?:Test|Fuzz|Benchmark|Example)\w*(?:/\S+)?")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/|file:")


class Name(NamedTuple):
    identity: str
    title: str
    spec: str


def junit_name(name: str, classname: str, suite: str, file: str, browser: str) -> Name:
    name, classname, suite = _tidy(name), _tidy(classname), _tidy(suite)
    file = _slashes(_tidy(file))
    # Runners name suites after the job or the shard. A class in code identifies a test without
    # one; a missing class, or a sentence in its place, does not.
    is_in_code = classname and classname != name and " " not in classname
    if is_file := _SOURCE_FILE.search(suite):
        scope = [_stable_path(suite)]
    elif not is_in_code:
        scope = [_RUN_DETAIL.sub("", suite), _stable_path(file)]
    else:
        # In JavaScript the "class" is a describe block, whose name other files may use too.
        scope = [_stable_path(file)] if file and SCRIPT.search(file) else []
    browser = _tidy(browser) or _browser_in(suite, unless_in=classname)
    where = file or (_slashes(suite) if is_file and not suite.endswith(".dll") else "")
    group = classname or ("" if name == suite else suite)
    stable_class = _stable_path(classname) if _SOURCE_FILE.search(classname) else classname
    return _name([*scope, stable_class], name, group, where, browser)


def suite_name(path: str, file: str, browser: str) -> Name:
    """For a suite that fails outside its tests."""
    path, file = _tidy(path) or "Unnamed suite", _slashes(_tidy(file))
    stable = _stable_path(path) if _SOURCE_FILE.search(path) else _RUN_DETAIL.sub("", path)
    identity = _name(["suite", _stable_path(file)], _without_versions(stable), "", "", browser)[0]
    return _name([], path, "", file, _tidy(browser))._replace(identity=identity)


def request_name(check: str, collection: str, request: str) -> Name:
    """Newman's class is the collection, so only the request tells checks of one name apart."""
    return _name([_tidy(collection), _tidy(request)], _tidy(check), _tidy(request), "", "")


@lru_cache(maxsize=256)
def is_same_word(one: str, other: str) -> bool:
    """As "Shop API" and "ShopApi" are."""
    return fold(one).replace(" ", "") == fold(other).replace(" ", "")


def is_go_test(name: str) -> bool:
    return bool(_GO_TEST.fullmatch(name))


def go_parents(name: str) -> list[str]:
    """The tests that "TestTotal/tax/none" is a subtest of."""
    parts = name.split("/", limits.DEPTH) if is_go_test(name) else []
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


def ctrf_name(name: str, suites: list[str], file: str, browser: str) -> Name:
    file = _slashes(_tidy(file))
    parts = [part for suite in suites for part in _tidy(suite).split(" > ") if part]
    stable = [_stable_path(part) if _SOURCE_FILE.search(part) else part for part in parts]
    name = _tidy(name)
    # Pytest's names are whole already: "test_cart.py::Cart::test_adds".
    group = "" if name.startswith(f"{file}::") else " › ".join(parts)
    return _name([_stable_path(file), *stable], name, group, file, _tidy(browser))


def is_browser(hostname: str) -> bool:
    """Whether a suite's `hostname` is plainly not a machine's: "firefox", "Mobile Safari"."""
    return bool(_ONLY_A_BROWSER.fullmatch(fold(hostname)))


def _name(scope: list[str], name: str, group: str, file: str, browser: str) -> Name:
    browser = _without_versions(browser)
    stable = "\n".join([*map(_without_versions, scope), _ADDRESS.sub("", name), browser.lower()])
    if _mentions(name, group):
        group = ""
    title = f"{group} › {name}" if group else name
    if browser and browser not in title:
        title = f"{shorten(title, limits.TITLE_CHARS - 110)} [{shorten(browser, 100)}]"
    inner = "" if _slashes(group) == file else group
    file = "" if name == file or name.startswith(f"{file}::") else file
    spec = "::".join(part for part in (file, inner, name) if part)
    return Name(
        hashlib.sha256(stable.encode()).hexdigest()[:40],
        shorten(title, limits.TITLE_CHARS),
        shorten(spec, limits.TITLE_CHARS),
    )


def _mentions(name: str, group: str) -> bool:
    """As whole words: "test_cart_total" does not say that it is in the module "test_cart"."""
    start = name.find(group)
    if start < 0:
        return False
    around = name[max(start - 1, 0) : start] + name[start + len(group) :][:1]
    return not any(letter.isalnum() or letter == "_" for letter in around)


def _tidy(text: str) -> str:
    return one_line(text[:20_000]) if text else ""


def _slashes(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./")


def _stable_path(path: str) -> str:
    """An absolute path starts with wherever the repository was checked out."""
    path = _slashes(path)
    return "/".join(path.split("/")[-2:]) if _ABSOLUTE.match(path) else path


@lru_cache(maxsize=256)
def _without_versions(text: str) -> str:
    return _BROWSER_VERSION.sub(r"\1", text)


@lru_cache(maxsize=256)
def _browser_in(suite: str, unless_in: str) -> str:
    found = _BROWSER.search(suite)
    return found[0].lower() if found and found[0].lower() not in unless_in.lower() else ""
