"""Several people at their browsers at once, on one clock with the server."""

from datetime import timedelta

# Playwright counts a jump in 32 bits of milliseconds.
LONGEST_JUMP = timedelta(days=20)


class Team:
    def __init__(self, browse, clock, start_worker):
        self.browse, self.clock, self.start_worker = browse, clock, start_worker
        self.contexts = []

    def open(self, path, username="ana", **options):
        """That person's own browser, at `path`. The options are those of `browse`."""
        page = self.browse(path, username, now=self.clock.now, **options)
        self.contexts.append(page.context)
        return page

    def wait(self, **duration):
        """Let that time pass for the server, its background jobs and every browser."""
        self.clock.advance(**duration)
        self.start_worker().run_every_job()
        left = timedelta(**duration)
        while jump := min(left, LONGEST_JUMP):
            for context in self.contexts:
                context.clock.fast_forward(jump // timedelta(milliseconds=1))
            left -= jump
