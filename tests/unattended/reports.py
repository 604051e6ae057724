"""Test reports in which many cases fail."""

OUTAGE = "connect ECONNREFUSED 10.0.0.{n}:5432 at /srv/app/test_{n}.py"


def report(numbers, error=OUTAGE):
    cases = "".join(
        f'<testcase name="test_{n}"><failure message="{error.format(n=n)}"/></testcase>'
        for n in numbers
    )
    return f"<testsuite>{cases}</testsuite>".encode()
