import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/testing-agent.md"


def test_the_documented_testing_agent_records_a_result_once(laptop, boss):
    for title, spec in (("Pay", "pay.py"), ("Manual", "")):
        ref = boss.create_case(project="WEB", title=title, status="accepted", spec=spec)["ref"]
        boss.update_case(ref=ref, steps="New steps.")
    (laptop.repo / "run-spec").write_text('#!/bin/sh\necho "$1 broke" >&2; exit 1\n')
    (laptop.repo / "run-spec").chmod(0o755)
    script = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]

    for _ in range(2):
        subprocess.run([sys.executable, "-c", script, "WEB"], env=laptop.env, check=True)
    (failure,) = boss.get_task(task_id="failure_triage:WEB-T1")["task"]["failures"]
    assert failure["trace"] == "pay.py broke\n"
    assert boss.list_holds()["leases"] == []
