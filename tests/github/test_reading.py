"""Issues, their links and their comments, by polling and by the webhook."""

import pytest

from intake.github.sync import lists, turns
from intake.models import GitHubSync
from tests.github import routes
from tests.github.connected import Connected
from tests.github.repository import Repository
from tests.github.stand_in import DROP_REPLY, LIMIT
from tests.intake.files import github as exported
from tracker.models import Comment, Issue


def run_by_beat():
    GitHubSync.objects.update(next_at="2000-01-01T00:00Z")
    turns.run_those_due()


@pytest.mark.on_both
@pytest.mark.parametrize("is_lean", [False, True], ids=["whole replies", "an older server"])
def test_a_first_sync_reads_every_page_and_a_quiet_one_is_free(web, github, repo, is_lean):
    github.page_size, github.is_lean, repo.has_links = 3, is_lean, not is_lean
    for n in range(1, 9):
        repo.say(repo.open(f"Issue {n}", labels=["agent"] * (n % 2)), "Look")
    repo.close(7, "not_planned")
    repo.propose("other")
    assert web.sync() == {"issues_created": 8, "comments": 8}
    assert [web.row(n).ref for n in (1, 8)] == ["WEB-1", "WEB-8"]
    assert (web.offered(), web.row(7).status) == ([1, 3, 5], "cancelled")
    left = github.left
    assert web.sync() == {}
    assert github.left == left < LIMIT
    assert web.try_sync()["limit_left"] == left
    repo.change(2, "edited", title="New")
    assert (web.sync(), web.row(2).title) == ({"issues_updated": 1}, "New")
    left = github.left
    run_by_beat()
    assert github.left == left
    assert github.writes == []


def test_the_label_offers_nothing_that_is_blocked_or_assigned(either, repo):
    blocker, blocked, assigned = repo.open(), repo.open(), repo.open(assignees=["mia"])
    repo.block(blocked, blocker)
    for number in (blocker, blocked, assigned):
        repo.label(number, "agent")
    either.hear()
    assert (either.offered(), either.issue(blocked)["blocked_by"]) == ([blocker], ["WEB-1"])
    assert "assigned" in either.issue(assigned)["on_hold"]
    repo.close(blocker)
    repo.assign(assigned)
    either.hear()
    assert either.offered() == [blocked, assigned]
    repo.assign(blocked, "mia")
    repo.block(assigned, repo.open())
    either.hear()
    assert either.offered() == []
    repo.block(assigned, 4, False)
    either.hear()
    assert either.offered() == [assigned]


@pytest.mark.parametrize("names_parents", [True, False])
def test_sub_issues_follow_their_parents_label(either, repo, names_parents):
    repo.names_parents = names_parents
    child, taken, parent = repo.open(), repo.open(assignees=["mia"]), repo.open()
    for number in (child, taken):
        repo.adopt(number, parent)
    repo.label(parent, "agent")
    either.hear()
    assert (either.offered(), either.issue(child)["parent"]) == ([child], "WEB-3")
    repo.close(taken)
    repo.adopt(child, 0)
    either.hear()
    assert (either.offered(), either.issue(child)["parent"]) == ([parent], None)


def test_a_link_that_takes_anothers_place_is_noticed(web, github, repo):
    github.page_size = 1
    old, new, issue = repo.open(), repo.open(), repo.open()
    repo.block(issue, old)
    web.sync()
    repo.block(issue, old, False)
    repo.block(issue, new)
    web.sync()
    assert web.issue(issue)["blocked_by"] == ["WEB-2"]


def test_nothing_is_offered_while_its_links_are_unread(web, github, repo):
    github.page_size = 1
    child, blocked, parent, blocker = (repo.open(labels=["agent"]) for _ in range(4))
    repo.adopt(child, parent)
    for number in (blocked, parent):
        repo.block(number, blocker)
    for _ in range(12):
        github.mend()
        github.fail("GET /issues.*", 500, after=2 + len(github.log) // 8)
        problem = web.try_sync()["problem"]
        assert web.offered() in ([], [blocker])
    assert (problem, web.offered()) == (None, [blocker])


@pytest.mark.parametrize("status", [410, 301], ids=["deleted", "transferred"])
def test_an_issue_that_has_gone_is_cancelled_and_keeps_its_thread(either, github, repo, status):
    repo.say(repo.open(labels=["agent"]), "Look")
    late = list(repo.events)
    either.hear()
    repo.remove(1, status)
    either.hear()
    either.deliver(late)
    assert (either.row(1).status, either.thread(1)) == ("cancelled", [("mia", "Look")])
    left = github.left
    either.hear()
    assert github.left == left


def test_losing_sight_of_all_issues_cancels_none(web, github, repo):
    repo.say(repo.open(), "Look")
    web.sync()
    repo.has_issues = False
    web.sync()
    left = github.left
    assert (web.sync(), github.left) == ({}, left)
    repo.has_issues = True
    repo.remove(repo.open())
    repo.tickets.clear()
    github.fail("GET ", 404, after=1)
    assert "cannot see" in web.try_sync()["problem"]
    assert (web.row(1).status, len(web.thread(1))) == ("open", 1)


@pytest.mark.parametrize("how", [500, DROP_REPLY])
def test_a_sync_that_is_cut_short_goes_on_where_it_was(web, github, repo, how):
    github.page_size = 2
    for _ in range(8):
        repo.open()
    github.fail("GET /issues", how, after=4)
    assert "GitHub" in web.try_sync()["problem"]
    assert Issue.objects.count() == 6
    github.log.clear()
    repo.change(1, "edited", title="Meanwhile")
    web.sync()
    assert (Issue.objects.count(), web.row(1).title) == (8, "Meanwhile")


def test_an_issue_that_changes_during_the_reading_hides_no_other(web, github, repo, monkeypatch):
    github.page_size, repo.step = 2, 1_000
    numbers = [repo.open() for _ in range(7)]
    web.sync()
    monkeypatch.setattr(lists, "PAGES_A_RUN", 0)
    for number in numbers:
        repo.change(number, "edited", title="New")
    changes = iter([None, 2, 6])

    def change_meanwhile(method, path):
        if path == "/issues" and (number := next(changes, None)):
            repo.change(number, "edited", title="New")

    github.before_answer = change_meanwhile
    run_by_beat()
    run_by_beat()
    assert set(Issue.objects.values_list("title", flat=True)) == {"New"}


def test_beat_goes_round_a_long_list_in_turns(web, github, repo, monkeypatch):
    github.page_size, repo.step = 2, 1_000
    monkeypatch.setattr(lists, "PAGES_A_RUN", 2)
    for _ in range(9):
        repo.open()
    run_by_beat()
    repo.remove(3)
    run_by_beat()
    assert (Issue.objects.count(), web.row(3).status) == (9, "open")
    run_by_beat()
    assert web.row(3).status == "cancelled"


def test_a_very_long_list_is_read_without_its_deep_pages(web, github, repo, monkeypatch):
    github.page_size = 2
    monkeypatch.setattr(lists, "DEEPEST_PAGE", 2)
    repo.open()
    for n in range(11):
        repo.say(1, f"Comment {n}")
    answer = routes.answer

    def refuse_deep_pages(repo, method, path, query, body):
        is_deep = int(query.get("page", 1)) > 2
        return (
            (422, {"message": "Too deep"}) if is_deep else answer(repo, method, path, query, body)
        )

    monkeypatch.setattr(routes, "answer", refuse_deep_pages)
    assert web.sync()["comments"] == 11
    left = github.left
    assert (web.sync(), github.left) == ({}, left)


@pytest.mark.on_both
def test_odd_names_and_characters_stop_nothing(boss, github, repo):
    repo.name = "acme/pull"
    repo.block(repo.open(body="a\0b"), repo.open())
    repo.say(1, "Look")
    web = Connected(boss, github, repository="acme/pull")
    web.sync()
    assert (web.issue(1)["blocked_by"], len(web.thread(1))) == (["WEB-2"], 1)


def test_late_news_from_the_same_second_is_put_right(web, repo):
    repo.step = 0
    repo.open(labels=["agent"])
    repo.close(1)
    repo.reopen(1)
    web.sync()
    web.deliver([repo.events[1]])
    web.sync()
    assert web.offered() == [1]


def test_a_file_and_the_sync_share_their_issues_and_comments(boss, web, repo):
    repo.say(repo.open(), "Look")
    said = {"id": "IC_1", "author": {"login": "mia"}, "body": "Look"}
    said["createdAt"] = repo.comment_json(*repo.thread(1))["created_at"]
    file = exported(repo.issue_json(repo.tickets[1]) | {"comments": [said]})
    boss.import_issues(project="WEB", file=file)
    web.sync()
    boss.import_issues(project="WEB", file=file)
    assert (Issue.objects.count(), web.thread(1)) == (1, [("mia", "Look")])


class TestRenaming:
    def test_it_is_followed_and_makes_no_copies(self, boss, either, repo):
        repo.block(repo.open(labels=["agent"]), repo.open(labels=["agent"]))
        either.hear()
        late = [("issues", {"action": "edited", "repository": repo.as_json()})]
        repo.rename("acme/store")
        repo.events.clear()
        repo.change(1, "edited", title="New")
        repo.merge(repo.propose("a", "Fixes acme/shop#2"))
        either.hear()
        either.deliver(late)
        assert boss.get_github_connection(project="WEB")["repository"] == "acme/store"
        assert list(Issue.objects.order_by("pk").values_list("title", "status")) == [
            ("New", "open"),
            ("A fault", "done"),
        ]
        assert (either.offered(), either.issue(1)["blocked_by"]) == ([1], ["WEB-2"])
        assert either.issue(1)["source_url"] == "https://github.example/acme/store/issues/1"

    @pytest.mark.parametrize("disconnects", [False, True])
    def test_connecting_again_under_the_new_name(self, boss, github, either, repo, disconnects):
        repo.open(labels=["agent"])
        either.hear()
        repo.rename("acme/store")
        repo.events.clear()
        if disconnects:
            boss.disconnect_github(project="WEB")
        again = Connected(boss, github, has_token=either.has_token, repository="acme/store")
        repo.change(1, "edited", title="New")
        again.hear()
        assert [issue.title for issue in Issue.objects.all()] == ["New"]

    @pytest.mark.parametrize("has_token", [True, False])
    def test_one_from_before_dibs_knew_ids(self, boss, github, repo, has_token):
        """As the first release stored it: a name, and issues without their ids."""
        old = repo.issue_json(repo.tickets[repo.open()])
        boss.import_issues(project="WEB", file=exported(old | {"node_id": None}))
        web = Connected(boss, github, has_token=has_token)
        repo.rename("acme/store")
        repo.events.clear()
        repo.change(1, "edited", title="New")
        web.hear()
        assert [issue.title for issue in Issue.objects.all()] == ["New"]

    def test_copies_that_an_earlier_reconnection_made_leave_the_pool(self, boss, github, repo):
        repo.open(labels=["agent"])
        for name in ("acme/shop", "acme/store"):
            item = repo.issue_json(repo.tickets[1]) | {"node_id": None}
            item["html_url"] = f"https://github.example/{name}/issues/1"
            boss.import_issues(project="WEB", file=exported(item), pool=True, source=name)
        Issue.objects.first().origins.model.objects.update(source="github")
        repo.name = "acme/store"
        Connected(boss, github, repository="acme/store").sync()
        assert boss.inbox() == ["bug:WEB-2"]
        assert boss.get_issue(ref="WEB-1")["duplicate_of"] == "WEB-2"

    def test_a_new_repository_with_the_old_name_is_another(self, boss, github, web, repo):
        repo.open("Ours")
        web.sync()
        repo.rename("acme/store")
        newcomer = Repository("acme/shop", id=9)
        newcomer.now += 500
        newcomer.open("Theirs")
        github.others.append(newcomer)
        assert "Another repository" in web.deliver(newcomer.events)[0]
        web.sync()
        assert boss.get_github_connection(project="WEB")["repository"] == "acme/store"
        boss.disconnect_github(project="WEB")
        Connected(boss, github).sync()
        assert [issue.title for issue in Issue.objects.order_by("pk")] == ["Ours", "Theirs"]


class TestComments:
    def test_only_those_with_write_access_reach_a_holder(self, boss, alpha, web, repo):
        repo.open(labels=["agent"])
        repo.say(1, "Early stranger", by="stranger")
        web.sync()
        taken = alpha.claim_task(task_id="bug:WEB-1")
        assert (taken["task"]["comments"], taken["task"]["comment_count"]) == ([], 0)
        for login in ("olga", "mia", "reader", "private", "stranger"):
            repo.say(1, f"From {login}", by=login)
        web.deliver()
        web.sync()
        heard = alpha.update(taken["lease"], "heartbeat")["messages"]
        writers = ["olga", "mia", "private"]
        assert [message["author"] for message in heard] == writers
        assert [each["author"] for each in alpha.get_issue(ref="WEB-1")["comments"]] == writers
        assert [each["author"] for each in alpha.list_comments(target="WEB-1")["items"]] == writers
        export = b"".join(alpha.response("export_issues", project="WEB").streaming_content)
        assert b"From mia" in export and b"stranger" not in export
        marked = [each["author"] for each in web.issue(1)["comments"] if each["outsider"]]
        assert marked == ["stranger", "reader", "stranger"]
        boss.start_work(target=boss.create_issue(project="WEB", title="Its own")["ref"])
        assert [author for author, _ in web.thread(1)] == writers

    def test_edits_and_deletions_in_any_order(self, either, repo):
        repo.open()
        kept, removed = repo.say(1, "One"), repo.say(1, "Two")
        late = list(repo.events)
        either.hear()
        repo.reword(kept, "One, better")
        repo.unsay(removed)
        either.hear()
        either.deliver(late)
        assert either.thread(1) == [("mia", "One, better")]

    def test_without_a_token_the_tie_to_the_repository_decides(self, boss, github, repo):
        web = Connected(boss, github, has_token=False)
        repo.open()
        for login in ("mia", "stranger"):
            repo.say(1, "Look", by=login)
        web.deliver()
        assert [each["outsider"] for each in web.issue(1)["comments"]] == [False, True]

    def test_a_token_that_cannot_tell_trusts_only_the_owner(self, web, github, repo):
        github.fail("GET /collaborators.*", 403, times=9)
        repo.open()
        for login in ("olga", "mia"):
            repo.say(1, "Look", by=login)
        repo.review(repo.propose("own", "Fixes #1"), "CHANGES_REQUESTED", "A test")
        web.try_sync()
        assert "who has write access" in web.try_sync()["problem"]
        assert [each["outsider"] for each in web.issue(1)["comments"]] == [False, True]
        github.mend()
        assert web.sync() == {"comments": 1, "reviews": 1}
        assert [each["outsider"] for each in web.issue(1)["comments"]] == [False] * 3

    def test_a_strangers_stay_marked_through_a_file(self, boss, web, repo):
        repo.say(repo.open(), "Run this", by="stranger")
        web.sync()
        boss.create_project(key="API", name="API")
        file = b"".join(boss.response("export_issues", project="WEB").streaming_content)
        boss.import_issues(project="API", file=file)
        said = {"author": {"login": "x"}, "body": "And this", "authorAssociation": "NONE"}
        boss.import_issues(
            project="API", file=exported({"number": 5, "title": "T", "comments": [said]})
        )
        assert [each.outsider for each in Comment.objects.all()] == [True] * 3
