import pytest

from .reading import report
from .samples import ctrf


def junit(suite="", case='classname="shop.Cart" name="adds"', root=""):
    xml = f"<testsuites {root}><testsuite {suite}><testcase {case}/></testsuite></testsuites>"
    return report(xml).records[0].identity


def playwright(project):
    suite = f'name="a.spec.ts" hostname="{project}"'
    return junit(suite, 'classname="a.spec.ts" name="adds"', root='id="" name=""')


def vitest(host):
    suite = f'name="a.test.ts" hostname="{host}"'
    return junit(suite, 'classname="a.test.ts" name="adds"', root='name="vitest tests"')


def karma(browser):
    return junit(f'name="{browser}"', f'classname="{browser.replace(" ", "_")}.Cart" name="adds"')


def mocha(file):
    return junit(f'name="Root Suite" file="{file}"', 'classname="it adds" name="it adds"')


def in_ctrf(**fields):
    return report(ctrf({"name": "adds", "status": "passed", **fields})).records[0].identity


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (junit('hostname="runner-1"'), junit('hostname="chrome-runner-2"')),
        (junit('name="nightly"'), junit('name="pull request"')),
        (junit('name="shard 1"', 'name="adds"'), junit('name="shard 2"', 'name="adds"')),
        (junit(case='name="f[Cart@1a2b3c4d]"'), junit(case='name="f[Cart@99ffee00]"')),
        (vitest("laptop"), vitest("runner-7")),
        (karma("Chrome Headless 120.0.1 (Linux)"), karma("Chrome Headless 121.0.9 (Mac)")),
        (mocha("/home/ci/shop/test/a.js"), mocha("C:\\work\\test\\a.js")),
        (in_ctrf(browser="chromium 120.0.1"), in_ctrf(browser="chromium 121.0.3")),
        (in_ctrf(suite="Cart > Totals"), in_ctrf(suite=["Cart", "Totals"])),
        (in_ctrf(filePath="/ci/1/test/a.js"), in_ctrf(filePath="/ci/2/test/a.js")),
    ],
)
def test_stable_across_runs(first, second):
    assert first == second


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (playwright("chromium"), playwright("firefox")),
        (playwright("signed-in"), playwright("guest")),
        (junit('hostname="Mobile Safari"'), junit('hostname="webkit"')),
        (junit('name="Chrome tests"'), junit('name="Firefox tests"')),
        (karma("Chrome 120.0 (Linux)"), karma("Firefox 120.0 (Linux)")),
        (junit('name="a.test.js"'), junit('name="b.test.js"')),
        (junit('name="Cart"', 'name="adds"'), junit('name="Till"', 'name="adds"')),
        (junit(case='name="f[kim@abcdef.org]"'), junit(case='name="f[kim@fedcba.org]"')),
        (mocha("test/a.js"), mocha("test/b.js")),
        tuple(junit(case=f'classname="Cart" name="adds" file="{f}"') for f in ("a.js", "b.js")),
        (in_ctrf(browser="chromium"), in_ctrf(browser="firefox")),
        (in_ctrf(filePath="a/index.js"), in_ctrf(filePath="b/index.js")),
    ],
)
def test_distinct_tests_stay_apart(first, second):
    assert first != second
