"""Giving each run of a sweep a worker process, which writes only that run's folder."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from harness.core.errors import HarnessError
from harness.core.machine import usable_cores
from harness.core.plugin.options import secret_variable
from harness.workspace.run import StoredRun
from harness.workspace.storage import Storage

WATCH_PARENT = "--watch-parent"
_SLURM_MINUTES = 24 * 60
_POLL_SECONDS = 0.2


def run_locally(runs: Sequence[StoredRun], storage: Storage, device: str, jobs: int) -> None:
    """`jobs` workers at a time, which share the cores. Runs that another process has are waited for, last."""
    threads = {"OMP_NUM_THREADS": str(max(1, usable_cores() // jobs))} if jobs > 1 else {}
    waiting = sorted(runs, key=lambda run: run.record.status == "running")
    working: dict[str, subprocess.Popen[bytes]] = {}
    try:
        while waiting or working:
            while waiting and len(working) < jobs:
                run = waiting.pop(0)
                if run.is_locked:
                    storage.progress.note(f"Waiting for {run.id}, which another process is running")
                with run.log_file.open("ab") as log:
                    working[run.id] = subprocess.Popen(
                        [*_command(run, storage, device), WATCH_PARENT],
                        stdin=subprocess.PIPE,
                        stdout=log,
                        stderr=log,
                        env=os.environ | threads | _secret_variables([run], storage),
                        process_group=0,
                    )
            for run_id in [run_id for run_id, process in working.items() if process.poll() is not None]:
                working.pop(run_id).communicate()
                storage.progress.note(f"{run_id}: {storage.run(run_id).record.status}")
            _pause(len(waiting) + len(working), len(runs), storage)
    finally:
        for process in working.values():
            process.terminate()  # Each saves a checkpoint first.
        for process in working.values():
            process.wait()


def run_with_submitit(
    runs: Sequence[StoredRun], storage: Storage, device: str, cluster: str, parameters: Mapping[str, Any]
) -> None:
    """One job array through submitit, on `slurm` or, for trying it out, `local`."""
    # Without the first, importing submitit resets all logging. Jobs inherit the secrets, so no file has them.
    with _environment({"SUBMITIT_LOG_LEVEL": "NOCONFIG", **_secret_variables(runs, storage)}):
        import submitit

        try:
            executor = submitit.AutoExecutor(storage.jobs, cluster=cluster)
            executor.update_parameters(**{"name": "harness", "timeout_min": _SLURM_MINUTES, **parameters})
            jobs = executor.submit_array(
                [submitit.helpers.CommandFunction(_command(run, storage, device)) for run in runs]
            )
        except (RuntimeError, NameError, ValueError, AssertionError) as error:
            raise HarnessError(f"submitit could not send the runs: {error}") from None
    working = {run.id: job for run, job in zip(runs, jobs, strict=True)}
    while working:
        for run_id in [run_id for run_id, job in working.items() if job.done()]:
            job = working.pop(run_id)
            storage.progress.note(f"{run_id} (job {job.job_id}): {storage.run(run_id).record.status}")
        _pause(len(working), len(runs), storage)


def _pause(left: int, total: int, storage: Storage) -> None:
    if left:
        storage.progress.update("Sweep", 1 - left / total, f"{total - left} of {total} runs")
        time.sleep(_POLL_SECONDS)


def _secret_variables(runs: Sequence[StoredRun], storage: Storage) -> dict[str, str]:
    return {
        secret_variable(key): value for run in runs for key, value in storage.secrets.get(run.id, {}).items()
    }


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _command(run: StoredRun, storage: Storage, device: str) -> list[str]:
    # -P: a folder named `systems` where the user works must not hide ours.
    return [sys.executable, "-P", "-m", "harness.runner.worker", str(storage.root), run.id, device]
