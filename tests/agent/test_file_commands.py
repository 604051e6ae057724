"""`dibs import`, `report` and `export`."""

import json
import os
import pty

import pytest

pytestmark = pytest.mark.only_on("sqlite")

PASSED = '<testsuite name="s"><testcase classname="c" name="{}"/></testsuite>'
FAILED = '<testsuite name="s"><testcase classname="c" name="f"><failure/></testcase></testsuite>'
WEB = "--project=WEB"


def write(folder, name, text, encoding="utf-8"):
    (folder / name).parent.mkdir(exist_ok=True, parents=True)
    (folder / name).write_text(text, encoding)


def on_a_terminal(machine, stream, *arguments):
    ours, theirs = pty.openpty()
    process = machine.spawn(*arguments, **{stream: theirs})
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        try:
            while chunk := terminal.read(4096):
                shown += chunk
        except OSError:  # How Linux says that the other side has closed.
            pass
    assert process.wait() == 0
    return shown.decode()


def test_one_report_gives_the_apis_reply_from_a_file_or_a_pipe(laptop):
    write(laptop.repo, "a.xml", FAILED)
    assert "dry run" in laptop.dibs("report", "a.xml", WEB, "--dry-run").stdout
    assert laptop.dibs("report", "a.xml", WEB).stdout == "1 test: 0 passed, 1 failed, 0 skipped.\n"
    assert laptop.json("report", "-", WEB, input=FAILED)["duplicate"]
    assert not laptop.json("call", "upload_report", "project=WEB", "file=a.xml", "run=2")[
        "duplicate"
    ]


def test_a_folder_is_searched_and_a_broken_report_does_not_stop_the_others(laptop, boss):
    write(laptop.repo, "out/a-cut-off.xml", PASSED.format("lost")[:-5])
    write(laptop.repo, "out/coverage.xml", "<coverage/>")
    write(laptop.repo, "out/deep/b.XML", PASSED.format("b"), "utf-16")
    ctrf = {"results": {"tool": {"name": "t"}, "tests": [{"name": "c", "status": "failed"}]}}
    write(laptop.repo, "out/c.json", json.dumps(ctrf))

    done = laptop.dibs("report", "out", "out/c.json", WEB, "--json", status=1)
    reply = json.loads(done.stdout)
    assert [reply[name] for name in ("tests", "passed", "failed")] == [2, 1, 1]
    assert reply["files"][0]["problem"]["code"] == "unreadable_file"
    assert "a-cut-off.xml: " in done.stderr and "coverage.xml: left out" in done.stderr
    assert len(boss.list_cases(project="WEB")["items"]) == 2


def test_a_wrong_path_is_named_before_anything_is_sent(laptop, boss):
    write(laptop.repo, "a.xml", FAILED)
    (laptop.repo / "empty").mkdir()
    for path in ("missing.xml", "empty"):
        assert path in laptop.dibs("report", "a.xml", path, WEB, status=1).stderr
    assert "Cannot read gone.csv" in laptop.dibs("import", "gone.csv", WEB, status=1).stderr
    assert boss.list_reports(project="WEB")["items"] == []


def test_a_file_past_the_limit_gets_the_servers_refusal(laptop):
    with (laptop.repo / "huge.xml").open("wb") as file:
        file.truncate(101 * 1024 * 1024)
    assert laptop.json("report", "huge.xml", WEB, status=1)["code"] == "too_large"


def test_a_terminal_gets_a_progress_bar(laptop):
    write(laptop.repo, "a.xml", PASSED.format("a"))
    write(laptop.repo, "b.xml", PASSED.format("b"))
    shown = on_a_terminal(laptop, "stderr", "report", "a.xml", "b.xml", WEB)
    assert shown.index("sending") < shown.index("50%") < shown.index("100%")


def test_an_import_is_previewed_and_takes_its_options(laptop, boss):
    write(laptop.repo, "work.csv", "ID,Title,Due date\n7,Mend the till,03/04/31\n")
    words = ("import", "work.csv", WEB, "--date-order=dmy")
    assert "Mend the till" in laptop.dibs(*words, "--dry-run").stdout
    assert boss.list_issues(project="WEB")["items"] == []

    assert "1 created" in laptop.dibs(*words, "--pool", "--link-prefix=https://b.test").stdout
    assert boss.get_issue(ref="WEB-1")["source_url"] == "https://b.test/7"
    assert boss.get_task(task_id="bug:WEB-1")["task"]["due_at"].startswith("2031-04-03")
    assert laptop.json(*words, "--cases")["created"] == 1
    assert boss.get_case(ref="WEB-T1")["title"] == "Mend the till"


def test_an_export_imports_again_unchanged(machine, live_url, boss):
    machine.log_in(live_url, boss)
    boss.pool_issue(title="Café", description="a\x1b[2Jb")
    for name in ("issues.csv", "issues.json"):
        machine.dibs("export", "issues", WEB, "-o", name)
        assert machine.json("import", name, WEB)["unchanged"] == 1
    saved = (machine.repo / "issues.json").read_text()
    assert json.loads(saved) == machine.json("export", "issues", WEB)

    machine.dibs("export", "issues", "--project=NOPE", "-o", "issues.json", status=1)
    assert (machine.repo / "issues.json").read_text() == saved
    assert "\x1b" not in on_a_terminal(machine, "stdout", "export", "issues", WEB)
    boss.claim_next_task()
    assert "lease.granted" in machine.dibs("export", "log", "--since=1h").stdout
    assert "lease.granted" not in machine.dibs("export", "log", "--until=1h").stdout


def test_both_commands_take_an_encoding(laptop):
    write(laptop.repo, "a.csv", "No,Title\n1,Błąd", "cp1250")
    write(laptop.repo, "a.xml", FAILED.replace('"f"', '"Błąd"'), "cp1250")
    options = (WEB, "--encoding=windows-1250")
    imported = laptop.json("import", "a.csv", *options, "--match-by=title")
    assert imported["preview"][0]["title"] == "Błąd"
    assert laptop.json("report", "a.xml", *options)["failures"][0]["title"] == "c › Błąd"
