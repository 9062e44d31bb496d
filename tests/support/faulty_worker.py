"""The real worker with one fault added: `python -m tests.support.faulty_worker FAULT`."""

import os
import signal
import sys

import dramatiq

from actors import services
from core.database import statements
from core.drone.store import FrameStore
from workers import ingest


class DieAfterCommit(dramatiq.Middleware):
    def after_process_message(self, broker, message, *, result=None, exception=None):
        if message.actor_name.startswith("store_") and result:
            os.kill(os.getpid(), signal.SIGKILL)


class FreezeWhileCopying(dramatiq.Middleware):
    def before_worker_boot(self, broker, worker):
        def run_then_freeze(connection, script, run=statements.run_script):
            run(connection, script)
            if script.startswith("COPY"):
                signal.raise_signal(signal.SIGSTOP)

        statements.run_script = run_then_freeze


class FreezeAfterCommit(dramatiq.Middleware):
    def before_worker_boot(self, broker, worker):
        def commit_then_freeze(store, messages, commit=FrameStore.commit):
            receipts = commit(store, messages)
            signal.raise_signal(signal.SIGSTOP)
            return receipts

        FrameStore.commit = commit_then_freeze


class CrashOnPoison(dramatiq.Middleware):
    def after_declare_actor(self, broker, actor):
        def crash_or_run(header, item, run=actor.fn):
            if b"poison" in item:
                raise ValueError(item)
            return run(header, item)

        if actor.actor_name.startswith("validate_"):
            actor.fn = crash_or_run


class PrintMessages(dramatiq.Middleware):
    def before_process_message(self, broker, message):
        print("message", message.asdict()["actor_name"], message.message_id, flush=True)


services.broker.add_middleware(globals()[sys.argv[1]]())
ingest.main()
