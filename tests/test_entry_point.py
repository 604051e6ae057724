import subprocess
import sys

import dibs


def test_the_command_reports_its_version():
    done = subprocess.run(
        [sys.executable, "-m", "dibs", "--version"], capture_output=True, text=True
    )
    assert dibs.__version__ in done.stdout
