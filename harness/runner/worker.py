"""A sweep's worker: `python -m harness.runner.worker WORKSPACE RUN DEVICE`. It never opens the database."""

import signal
import sys
from pathlib import Path

from harness.core.progress import Progress
from harness.core.workspace import Workspace
from harness.runner.execution import resume

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    root, run_id, device = sys.argv[1:]
    workspace = Workspace(Path(root))
    resume(workspace.find(run_id), workspace, Progress(), device)
