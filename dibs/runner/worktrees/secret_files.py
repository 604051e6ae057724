"""Files that look like secrets, by their names or by what is in them."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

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
    def paths(*options: str) -> list[str]:
        listed = git("diff-tree", "-r", "-z", "--name-only", "-M100%", *options, old, new)
        return listed.split("\0")[:-1]

    def secrets(tree: str, path: str) -> set[str]:
        text = git("cat-file", "blob", f"{tree}:{path}", check=False)
        return {match[0] for match in re.finditer(CONTENT, text, re.MULTILINE)}

    by_name = filter(is_named_like_a_secret, paths("--diff-filter=A"))
    # Git also finds a file from which a secret was removed.
    by_content = (p for p in paths(f"-G{CONTENT}") if secrets(new, p) - secrets(old, p))
    return {*by_name, *by_content}
