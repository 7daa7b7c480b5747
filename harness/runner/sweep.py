"""Many runs. All are checked first; then each gets a worker process that writes only its folder."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from harness.core.cores import usable_cores
from harness.core.errors import HarnessError, UsageError, suggest
from harness.core.progress import Progress
from harness.core.record import Record
from harness.core.workspace import Workspace
from harness.runner.material import Material
from harness.runner.planning import Plan, Request, plan
from harness.runner.plugins import Plugin

_SLURM_MINUTES = 24 * 60


def plan_sweep(
    plugins: Sequence[Plugin],
    material: Material,
    request: Request,
    seeds: Sequence[int],
    grid: Mapping[str, Sequence[str]],
    workspace: Workspace,
) -> list[Plan]:
    """One plan for each distinct run. An option goes to the systems that have it."""
    known = {key for plugin in plugins for key in plugin.system.Options.model_fields}
    if unknown := [key for key in (*request.settings, *grid) if key not in known]:
        raise UsageError(f"None of these systems has an option '{unknown[0]}'. {suggest(unknown[0], known)}")
    plans: dict[tuple[str, int], Plan] = {}
    for plugin, values, seed in product(plugins, product(*grid.values()), seeds):
        settings = {**request.settings, **dict(zip(grid, values, strict=True))}
        own = {key: value for key, value in settings.items() if key in plugin.system.Options.model_fields}
        planned = plan(plugin, material, replace(request, settings=own, seed=seed), workspace)
        plans.setdefault((planned.record.fingerprint, seed), planned)
    return list(plans.values())


def enlist(plans: Sequence[Plan], workspace: Workspace) -> list[Record]:
    """Each plan's run: one that is finished, else one that was begun, else a new one."""
    records, runs = workspace.records(), []
    for planned in plans:
        same = [record for record in records if _same(record, planned)]
        same.sort(key=lambda record: record.status == "finished")
        runs.append(same[-1] if same else planned.create(workspace).load())
    return runs


def _same(record: Record, planned: Plan) -> bool:
    new, tests = planned.record, planned.material.tests
    answered = {name: result.sources_hash for name, result in record.tests.items()}
    complete = all(answered.get(name) == test.sources_hash for name, test in tests.items())
    identity = [(run.fingerprint, run.seed, run.task, run.team) for run in (record, new)]
    return identity[0] == identity[1] and (complete or record.status != "finished")


def run_locally(
    runs: Sequence[Record], workspace: Workspace, device: str, jobs: int, progress: Progress
) -> None:
    """`jobs` workers at a time, which share the cores between them."""
    threads = {"OMP_NUM_THREADS": str(max(1, usable_cores() // jobs))} if jobs > 1 else {}
    waiting, working = list(runs), dict[str, subprocess.Popen[bytes]]()
    try:
        for _ in _until_done(waiting, working, len(runs), progress):
            while waiting and len(working) < jobs:
                run = waiting.pop(0)
                with workspace.run(run.id).log_file.open("ab") as log:
                    working[run.id] = subprocess.Popen(
                        _command(run, workspace, device),
                        stdout=log,
                        stderr=log,
                        env=os.environ | threads,
                        process_group=0,
                    )
            for run_id in [run_id for run_id, process in working.items() if process.poll() is not None]:
                del working[run_id]
                progress.note(f"{run_id}: {workspace.run(run_id).load().status}")
    finally:
        for process in working.values():
            process.terminate()  # Each saves a checkpoint first.
        for process in working.values():
            process.wait()


def run_with_submitit(
    runs: Sequence[Record],
    workspace: Workspace,
    device: str,
    cluster: str,
    parameters: Mapping[str, Any],
    progress: Progress,
) -> None:
    """One job array through submitit, on `slurm` or, for trying it out, `local`."""
    os.environ.setdefault("SUBMITIT_LOG_LEVEL", "NOCONFIG")  # Else importing it resets all logging.
    import submitit

    try:
        executor = submitit.AutoExecutor(workspace.root / "jobs", cluster=cluster)
        executor.update_parameters(**{"name": "harness", "timeout_min": _SLURM_MINUTES, **parameters})
        commands = [submitit.helpers.CommandFunction(_command(run, workspace, device)) for run in runs]
        jobs = executor.submit_array(commands)
    except (RuntimeError, NameError, ValueError, AssertionError) as error:
        raise HarnessError(f"submitit could not send the runs: {error}") from None
    working = {run.id: job for run, job in zip(runs, jobs, strict=True)}
    for _ in _until_done([], working, len(runs), progress):
        for run_id in [run_id for run_id, job in working.items() if job.done()]:
            job = working.pop(run_id)
            progress.note(f"{run_id} (job {job.job_id}): {workspace.run(run_id).load().status}")


def _until_done(
    waiting: Sequence[object], working: Mapping[str, object], total: int, progress: Progress
) -> Iterator[None]:
    while left := len(waiting) + len(working):
        progress.update("Sweep", 1 - left / total, f"{total - left} of {total} runs")
        yield
        time.sleep(0.2)


def _command(run: Record, workspace: Workspace, device: str) -> list[str]:
    # -P: a folder named `systems` where the user works must not hide ours.
    return [sys.executable, "-P", "-m", "harness.runner.worker", str(workspace.root), run.id, device]
