import json

from tests.readers.samples import github_issue


def junit(*entries):
    """A report of (name, what the case holds) pairs."""
    cases = "".join(f'<testcase classname="shop" name="{n}">{x}</testcase>' for n, x in entries)
    return f"<testsuite>{cases}</testsuite>".encode()


def many_tests(count):
    return junit(*((f"t{n}", "<failure/>" * (n % 50 == 0)) for n in range(count)))


def github(*issues):
    return json.dumps(issues).encode()


def many_issues(count):
    return github(*(github_issue(n) for n in range(1, count + 1)))


def beads(**blockers):
    """An open issue for each name, blocked by the letters given for it."""
    records = (
        {
            "id": name,
            "title": name,
            "priority": 2,
            "dependencies": [{"depends_on_id": other, "type": "blocks"} for other in others],
        }
        for name, others in blockers.items()
    )
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def counts(reply):
    assert reply["records"] == sum(
        reply[name] for name in ("created", "updated", "unchanged", "skipped")
    )
    return {
        name: reply[name] for name in ("created", "updated", "unchanged", "skipped") if reply[name]
    }


def bead(name, *links, **more):
    """Each link is a type and an id, such as "blocks a"."""
    dependencies = [dict(zip(("type", "depends_on_id"), k.split(), strict=True)) for k in links]
    issue = {"id": name, "title": name, "status": "open", "priority": 2, "issue_type": "task"}
    return issue | {"dependencies": dependencies} | more


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def offered(api):
    """The titles in the inbox, sorted."""
    return sorted(row["title"] for row in api.list_agent_inbox(limit=100)["tasks"])


def reasons(reply, part="held_back"):
    """The reason that the reply gives for each record."""
    return {name: each["reason"] for each in reply[part] for name in each["examples"]}


def pool(api, file, **options):
    """Import into the pool, after a dry run that must say the same."""
    file = file.encode() if isinstance(file, str) else file
    trial = api.import_issues(project="WEB", file=file, pool=True, dry_run=True, **options)
    reply = api.import_issues(project="WEB", file=file, pool=True, **options)
    for name in ("warnings", "held_back", "left_out", "created", "updated", "skipped"):
        assert trial[name] == reply[name], name
    return reply
