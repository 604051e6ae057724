"""A real Celery worker on a thread, so that it shares the test's database and clock."""

import queue
import threading

from celery import Celery
from celery.signals import task_postrun
from celery.worker import state
from django.conf import settings
from django.db import connections

from config.celery import app as servers_app

PATIENCE_SECONDS = 60


class Worker:
    def __init__(self, broker_url):
        servers_app.loader.import_default_modules()
        self.app = Celery("tests", broker=broker_url, fixups=[], set_as_current=False)
        self.app.conf.broker_transport_options = {"polling_interval": 0.02}
        self.finished = queue.SimpleQueue()
        task_postrun.connect(self._note)
        self.thread = threading.Thread(target=self._work, daemon=True)
        self.thread.start()

    def run_every_job(self):
        """Send each job of beat's schedule through the broker, and wait until it has run."""
        for job in settings.CELERY_BEAT_SCHEDULE.values():
            sent, task_id = self.app.send_task(job["task"], ignore_result=True), None
            while task_id != sent.id:
                task_id, outcome, result = self.finished.get(timeout=PATIENCE_SECONDS)
                assert outcome == "SUCCESS", result

    def stop(self):
        state.should_stop = 0
        self.thread.join(PATIENCE_SECONDS)
        state.should_stop = None
        task_postrun.disconnect(self._note)
        self.app.close()

    def _work(self):
        self.app.set_current()
        quiet = {"without_heartbeat": True, "without_mingle": True, "without_gossip": True}
        self.app.conf.worker_enable_remote_control = False
        try:
            self.app.WorkController(pool_cls="solo", **quiet).start()
        finally:
            connections.close_all()

    def _note(self, task_id, state, retval, **signal):
        self.finished.put((task_id, state, retval))
