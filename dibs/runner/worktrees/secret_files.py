"""Files that look like secrets, by their names or by what is in them."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from dibs.client.redaction import known_secrets
from dibs.runner.git import Git

NAMES = (
    *(".env", ".env.*", "*.env", ".netrc", "_netrc", ".pgpass", ".pypirc", ".htpasswd"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".git-credentials", ".dockercfg"),
    *("credentials", "credentials.json", ".credentials.json", "client_secret*.json"),
    *(".envrc", "credentials.y*ml", "service?account*.json", "*.secret", ".secrets"),
    *("secrets.json", "secrets.y*ml", "secrets.toml", "*.tfstate", "*.tfstate.backup"),
)
HARMLESS = ("*.pub", "*example*", "*sample*", "*template*", "*.dist")
# Stricter than what is hidden in a log: a false alarm here costs an agent its edit.
# Both git and Python read this pattern.
CONTENT = "|".join(
    (
        r"^-----BEGIN [A-Z ]*PRIVATE KEY",
        r'"private_key": *"-----BEGIN',
        r"(^|[^A-Za-z0-9_])dibs_[A-Za-z0-9_-]{43}([^A-Za-z0-9_-]|$)",
        r"(gh[opsur]|npm)_[A-Za-z0-9]{36}",
        r":_authToken=[A-Za-z0-9]",
        r"(github_pat_|sk-ant-|sk-proj-)[A-Za-z0-9_-]{40,}",
        r"(glpat-|[rs]k_live_)[A-Za-z0-9_-]{20,}",
        r"xox[abp]-[0-9]{8,}-[A-Za-z0-9-]{20,}",
        r"(aws_secret_access_key|AWS_SECRET_ACCESS_KEY)[ =:\"']+[A-Za-z0-9/+]{40}",
    )
)
# Of the environment's secrets, those that are surely no word, path or address.
RANDOM_VALUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\w[\w+/=.-]{19,}", re.ASCII)
MOST_PATHS_NAMED = 500


def new_secrets(git: Git, tree: str, *known: str) -> set[str]:
    """The paths at which a tree has a secret that none of the `known` trees has there."""
    found = _gained(git, known[0], tree)
    for other in known[1:]:
        found = found and found & _gained(git, other, tree)
    return found


def is_named_like_a_secret(path: str) -> bool:
    name = PurePosixPath(path).name.lower()
    is_harmless = any(fnmatchcase(name, pattern) for pattern in HARMLESS)
    return not is_harmless and any(fnmatchcase(name, pattern) for pattern in NAMES)


def _gained(git: Git, old: str, new: str) -> set[str]:
    values = list(filter(RANDOM_VALUE.fullmatch, known_secrets()))

    def paths(*options: str) -> list[str]:
        listed = git("diff-tree", "-r", "-z", "--name-only", "-M100%", *options, old, new)
        return listed.split("\0")[:-1]

    def secrets(tree: str, path: str) -> set[str]:
        text = git("cat-file", "blob", f"{tree}:{path}", check=False)
        shaped = {match[0] for match in re.finditer(CONTENT, text, re.MULTILINE)}
        return shaped | {value for value in values if value in text}

    by_name = filter(is_named_like_a_secret, paths("--diff-filter=A"))
    # Git also finds a file from which a secret was removed.
    suspects = set(paths(f"-G{CONTENT}"))
    if values and (changed := paths("--diff-filter=AM")):
        suspects |= _containing(git, new, changed, values)
    return {*by_name, *(path for path in suspects if secrets(new, path) - secrets(old, path))}


def _containing(git: Git, tree: str, paths: list[str], values: list[str]) -> set[str]:
    """The values go on standard input, since anyone on the machine can read arguments."""
    where = paths if len(paths) <= MOST_PATHS_NAMED else ()
    search = ("grep", "--no-color", "--null", "-lF", "-f", "-", tree, "--", *where)
    listed = git("--literal-pathspecs", *search, lines=values, check=False)
    return {each.removeprefix(f"{tree}:") for each in listed.split("\0")} & set(paths)
