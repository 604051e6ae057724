"""Two machines with clones of one repository."""

import shutil


def commit_cart(machine):
    (machine.repo / "cart.py").write_text("".join(f"line_{n} = {n}\n" for n in range(1, 31)))
    machine.git("add", "cart.py")
    machine.git("commit", "-qm", "Add the cart")


def clone_for(machine, source):
    shutil.rmtree(machine.repo)
    machine.git("clone", "-q", source.repo, machine.repo, cwd=machine.folder)


def rewrite(machine, number, text):
    lines = (machine.repo / "cart.py").read_text().splitlines(keepends=True)
    lines[number - 1] = f"{text}\n"
    (machine.repo / "cart.py").write_text("".join(lines))
