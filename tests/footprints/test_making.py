import json

import pytest

from dibs.footprints import shape
from dibs.footprints.comparing import changed_lines, overlaps, same_repository
from dibs.footprints.history import plain_address
from dibs.footprints.making import make_footprint, stamp

COMMIT = "git add -A; git commit -qm Work"


@pytest.fixture
def clones(sh, tmp_path):
    sh(
        "origin",
        f"""git init -q; git commit -q --allow-empty -m First
        for name in one two three four five; do seq -f "$name %g" 20 > $name; done
        printf 'a\\r\\nb\\r\\nc\\r\\n' > dos; printf '\\0a' > image; echo ignored > .gitignore
        {COMMIT}; git clone -q . ../a; git clone -q . ../b""",
    )
    return tmp_path / "a", tmp_path / "b"


def by_path(footprint):
    return {change["path"]: change for change in footprint["files"]}


def lines(folder):
    return {path: changed_lines(each) for path, each in by_path(make_footprint(folder)).items()}


def reasons(*folders):
    return {each["path"]: each["reason"] for each in overlaps(*map(make_footprint, folders))}


def test_every_kind_of_change_is_seen_and_no_text_is_sent_or_written(sh, clones):
    a, _ = clones
    sh(
        "a",
        f"""sed -i 2s/.*/secret/ one; git init -q sub; git -C sub commit -q --allow-empty -m S
        {COMMIT}; sed -i 4,5d two; git add two; sed -i 9asecret one; mv three moved; rm four
        chmod +x five; printf '\\0b' > image; ln -s secret link; echo secret | tee ignored > .env
        mkdir deep; echo secret > "deep/$(printf 'é \\377\\n\\\\*"')"; git init -q nested
        git -C sub commit -q --allow-empty -m Newer; touch dos .git/index.lock""",
    )
    listing = "find .git -type f ! -path '*/dibs/*' | sort | xargs cksum"
    before, footprint = sh("a", listing), make_footprint(a / "deep")
    assert sh("a", listing) == before
    assert "secret" not in json.dumps(footprint)
    assert {
        path: (each["old_path"], each["mode"], each["edit"], changed_lines(each))
        for path, each in by_path(footprint).items()
    } == {
        "one": ("one", "100644", "lines", [(2, 2), (9, 9)]),
        "two": ("two", "100644", "lines", [(4, 5)]),
        "moved": ("three", "100644", "none", []),
        "four": ("four", "", "none", []),
        "five": ("five", "100755", "none", []),
        "image": ("image", "100644", "whole", []),
        "link": ("", "120000", "whole", []),
        "sub": ("", "160000", "whole", []),
        ".env": ("", "100644", "lines", [(1, 1)]),
        r'deep/é \xff\x0a\x5c*"': ("", "100644", "lines", [(1, 1)]),
    }
    files = by_path(footprint)
    assert files["one"]["base_blob"] == sh("a", "git rev-parse origin/main:one")
    assert files["sub"]["digest"] == sh("a", "git -C sub rev-parse HEAD")[:4]
    assert not files[".env"]["digest"] and not footprint["cut"]
    # One line has two digests in two files, so none can be worked out from the line alone.
    sh("a", "sed -i 2s/.*/secret/ five")
    assert by_path(make_footprint(a))["five"]["hunks"][0][3] != files["one"]["hunks"][0][3]


def test_settings_change_nothing(sh, clones, tmp_path, monkeypatch):
    a, b = clones
    sh("a", "sed -i 3s/e/E/ one; sed -i s/b/B/ dos; mv two moved; echo x > new")
    plain = make_footprint(a)["files"]
    sh(
        "b",
        """for each in core.autocrlf=true core.safecrlf=true core.splitIndex=true color.ui=always \\
            diff.noprefix=true diff.algorithm=patience diff.external=false diff.renames=false \\
            diff.interHunkContext=9 diff.odd.textconv=rev core.bigFileThreshold=1k core.abbrev=5 \\
            status.showUntrackedFiles=no diff.suppressBlankEmpty=true status.branch=true
        do git config --global "${each%=*}" "${each#*=}"; done
        printf '* diff=odd\\none -diff\\n' > .git/info/attributes; rm one two; git checkout -q .
        sed -i 3s/e/E/ one; sed -i s/b/B/ dos; mv two moved; printf 'x\\r\\n' > new""",
    )
    assert b"\r\n" in (b / "one").read_bytes()
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "origin/.git"))
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u9")
    assert make_footprint(b)["files"] == plain


def test_what_the_default_branch_brings_is_not_the_checkouts_work(sh, clones):
    a, _ = clones
    sh("origin", f"sed -i 1d one two; sed -i 9s/.*/theirs/ three; {COMMIT}")
    sh("a", f"sed -i 9s/.*/mine/ three one; {COMMIT}; git fetch -q")
    assert lines(a) == {"one": [(9, 9)], "three": [(9, 9)]}
    sh("a", "git merge -q origin/main || test -e .git/MERGE_HEAD")
    assert lines(a) == {"one": [(8, 8)], "three": [(8, 8), (9, 9)]}
    sh("a", f"git checkout -q --theirs three; {COMMIT}; git worktree add -q ../linked")
    assert lines(a) == {"one": [(8, 8)]}
    # Unpushed commits on the default branch are work only in the checkout that has it.
    sh("a", f"echo x >> five; {COMMIT}")
    sh("linked", "git merge -q main; echo x >> four")
    assert (list(lines(a)), list(lines(a.parent / "linked"))) == (["five", "one"], ["four"])


def test_clones_of_every_shape_know_their_repository(sh, clones, tmp_path):
    a, b = clones
    sh("b", f"git switch -qc side; echo x >> one; {COMMIT}; git push -q origin side")
    sh("b", "git remote remove origin")
    sh("origin", "git commit -q --allow-empty -m Later")
    sh(".", 'git clone -q --depth 1 -b side "file://$PWD/origin" shallow')
    sh("shallow", f"sed -i 1d two; {COMMIT}")
    sh("empty", "git init -q --object-format=sha256; echo x | tee staged > new; git add staged")
    sh("outside", "echo x > file")
    shallow, empty = make_footprint(tmp_path / "shallow"), make_footprint(tmp_path / "empty")
    assert (list(by_path(shallow)), shallow["base_is_guessed"]) == (["two"], True)
    assert (list(by_path(empty)), empty["base"]) == (["new", "staged"], "")
    assert lines(b) == {"one": [(20, 20)]}
    sh("a", "git pull -q")
    others = (shallow, make_footprint(b), empty)
    assert [same_repository(make_footprint(a), other) for other in others] == [True, True, False]
    for folder in (tmp_path / "outside", tmp_path / "missing", a / ".git"):
        assert (make_footprint(folder), stamp(folder)) == (None, "")


@pytest.mark.parametrize(
    "url",
    [
        "git@example.com:Team/App.git",
        "example.com:/team/app",
        "ssh://git@ssh.example.com:443/team/app.git",
        "https://me:p@ss@Example.com/team/app.git/?token=x",
    ],
)
def test_each_spelling_of_a_remote_is_one_address(url, tmp_path):
    assert plain_address(url, tmp_path) == "example.com/team/app"


def test_the_stamp_changes_whenever_the_footprint_can(sh, clones):
    a, _ = clones
    stamps = [stamp(a)]
    for script in ("echo x >> one", "sed -i s/x/y/ one", COMMIT, "git push -q origin HEAD:next"):
        sh("a", script)
        stamps.append(stamp(a, "next"))
    sh("a", "echo x > ignored")
    assert len(set(stamps)) == 5 and stamp(a, "next") == stamps[-1]


def test_a_huge_change_is_cut_and_says_so(sh, clones, monkeypatch):
    a, b = clones
    for name, limit in {"FILES": 4, "HUNKS": 6, "FILE_BYTES": 1000}.items():
        monkeypatch.setattr(shape, f"MOST_{name}", limit)
    sh("a", "sed -i 1~2d one; seq 1000 >> two; sed -i 1d three; rm four; seq 5 | split -l1")
    long = a.joinpath(*["d" * 250] * 4)
    long.mkdir(parents=True)
    (long / "file").touch()
    sh("a", f"mkdir -p {'e/' * 50}; touch {'e/' * 50}file")
    sh("b", "sed -i 19d one; sed -i 2d two three four")
    footprint = make_footprint(a)
    kept = {path: (len(each["hunks"]), each["cut"]) for path, each in by_path(footprint).items()}
    assert kept == {"one": (5, True), "two": (0, True), "three": (1, False), "four": (0, True)}
    assert (footprint["cut"], footprint["files_left_out"]) == (True, 7)
    assert reasons(a, b) == {"one": "cut", "two": "cut", "four": "cut", "three": "lines"}


def test_merge_attributes_and_building_on_a_branch(sh, clones):
    a, b = clones
    for clone in "ab":
        sh(clone, "printf 'one merge=union\\ntwo binary\\n' > .git/info/attributes")
        sh(clone, f"echo {clone} | tee -a one >> three")
    sh("a", f"sed -i 1d two; sed -i 1d three; {COMMIT}")
    sh("b", "sed -i 9d two")
    assert reasons(a, b) == {"one": "elsewhere", "two": "whole_file", "three": "lines"}
    clash = overlaps(make_footprint(a), make_footprint(b))[1]
    assert (clash["lines"], clash["other_lines"]) == ([(20, 20)], [(20, 20)])
    sh("b", "git reset -q --hard; git pull -q ../a; echo b >> three")
    assert reasons(a, b) == reasons(b, a) == {}
    sh("a", "echo more | tee -a three >> four")
    sh("b", "echo b >> four")
    assert reasons(a, b) == {"three": "different_bases", "four": "lines"}
