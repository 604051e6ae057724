from holds.footprints.models import Overlap
from tests.footprints.samples import edit, footprint

MARKUP = '"><b>{{ 7 }}.py'


def test_people_see_who_overlaps_whom_and_what_was_fought_over(ana, boss, alpha, beta):
    assert "Nobody is in anyone’s way" in ana.get("/overlaps").text
    lease = alpha.claim_task(task_id=boss.pool_issue(title="Cart"))["lease"]
    beta.start_work(target=boss.create_issue(project="WEB", title="Tax")["ref"], branch="tax")
    alpha.report_footprint(footprint=footprint(edit(MARKUP, 10), edit("shared.py", 1)))
    theirs = footprint(edit(MARKUP, 11, "bbbb"), edit("shared.py", 9), cut=True, files_left_out=5)
    beta.report_footprint(footprint=theirs)

    assert ana.get("/board").text.count(">Same lines</a>") == 2
    listed = ana.get("/overlaps").text
    assert listed.count(">Same lines<") == listed.count(">Same file<") == 1
    assert all(word in listed for word in ("Cart", "Tax", "alpha", "beta", "line 10", "line 11"))
    issue = ana.get("/issues/WEB-2").text
    assert "7 files touched" in issue and "shared.py" in issue
    files = ana.get("/footprints/" + issue.split('href="/footprints/')[-1].split('"')[0]).text
    assert "5 more files are not listed" in files
    assert all(
        "&lt;b&gt;{{ 7 }}.py" in page and MARKUP not in page for page in (listed, issue, files)
    )

    assert ana.get(f"/footprints/{10**30}").status_code == 404
    alpha.update(lease, "release")
    after = ana.get("/overlaps").text
    assert "Same lines" not in ana.get("/board").text + after
    assert "Most fought over" in after and "&lt;b&gt;" in after and "shared.py" not in after
    assert "shared.py" in ana.get("/issues/WEB-1").text


def test_the_boards_marks_are_those_of_the_current_overlaps(clock, boss, alpha, beta):
    def marked():
        current = Overlap.objects.current(clock.now).values_list("footprint__hold", "level")
        assert Overlap.objects.current_levels(clock.now) == set(current)
        return sorted(level for _, level in set(current))

    leases = [agent.claim_task(task_id=boss.pool_issue())["lease"] for agent in (alpha, beta)]
    alpha.reserve_paths(paths=["db/**"])
    alpha.report_footprint(footprint=footprint(edit("a.py", 1)))
    beta.report_footprint(footprint=footprint(edit("a.py", 1, "bbbb"), edit("db/b.py", 1)))
    assert marked() == ["reserved"] * 2 + ["same_lines"] * 2
    alpha.update(leases[0], "complete")
    assert marked() == ["same_lines"] * 2
    clock.advance(hours=1)
    assert marked() == []
