"""Calls the hook in the test's own process, which is much faster than starting it."""

import contextlib
import io
import json
import sys
from pathlib import Path

import pytest

from couldfail.agents.hooks import hook, policy
from couldfail.agents.record import timeline
from couldfail.agents.record.store import NAME, Store
from couldfail.reports import live
from couldfail.system import repo_paths
from tests.support import COULDFAIL


class Hooks:
    """The hooks of a repository that is frozen, in the mode `enforce`."""

    def __init__(self, project):
        self.project, self.repo = project, repo_paths.around(str(project.root))
        self.record = Path(self.repo.folder, NAME)
        chosen = policy.Policy()
        chosen.mode, chosen.freeze = "enforce", True
        policy.save(self.repo.folder, chosen)

    def payload(self, event, **fields):
        return json.dumps({"session_id": "s", "cwd": self.repo.root, "hook_event_name": event, **fields})

    def send(self, event, **fields):
        return self.call("claude", self.payload(event, **fields))

    def call(self, client, text):
        with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as answer:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
            hook.main([client])
        return answer.getvalue()

    def on_a_full_disk(self, *args, **options):
        return self.project.run("sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *COULDFAIL, *args, **options)

    def log(self):
        with contextlib.closing(Store(self.repo.folder)) as store:
            sessions = [timeline.session(store, name) for name in store.sessions()]
        return live.timeline(timeline.Timeline(mode="enforce", sessions=sessions))
