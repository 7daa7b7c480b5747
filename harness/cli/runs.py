"""Commands that train and predict."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli.common import (
    AsJson,
    Device,
    MaybeTask,
    Root,
    Run,
    Settings,
    TaskName,
    Team,
    assignments,
    open_workspace,
    print_json,
    record_json,
)
from harness.core.errors import HarnessError, UsageError
from harness.core.record import Record
from harness.core.workspace import Workspace

_MAX_SEED = 2**32 - 1
_SYSTEM_HELP = "A name from `harness systems`, or the path of a .py plugin."
Seed = Annotated[int, typer.Option(min=0, max=_MAX_SEED, metavar="N", help="Seeds all randomness.")]


def run(
    system: Annotated[str, typer.Argument(metavar="SYSTEM", help=_SYSTEM_HELP)],
    task: MaybeTask = None,
    seed: Seed = 1,
    settings: Settings = None,
    name: Annotated[
        str | None, typer.Option(help="The run's name on the board (default: the system's).")
    ] = None,
    team: Team = None,
    device: Device = "auto",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Train a system, write its submissions, score them and rank them.

    Without --task, it runs on a small synthetic demo.

    Example: harness run baseline --task as-en.toml --set max_minutes=10
    """
    from harness.cli.terminal import working
    from harness.runner import demos, execution, machine, material, planning, plugins, tasks

    workspace = open_workspace(root)
    request = planning.Request(assignments(settings, "--set"), seed, name, team, device)
    with working() as progress:
        plugin = plugins.find_plugin(system)
        if task is None:
            progress.note("No --task, so this is the synthetic demo. Its scores say nothing about quality.")
            task = demos.suited(plugin.system.kinds)
        loaded = material.load_material(tasks.find_task(task, workspace, remember=True))
        plan = planning.plan(plugin, loaded, request, workspace)
        if machine.torchrun_place()[0] > 0:
            return execution.follow(plugin, plan.material, plan.record, workspace)
        record = execution.start(plan, workspace, progress)
    return _conclude(record, workspace, as_json)


def resume(run: Run, device: Device = "auto", root: Root = None, as_json: AsJson = False) -> None:
    """Carry an interrupted or failed run on from its last checkpoint or finished step.

    Example: harness resume baseline-3f9a
    """
    from harness.cli.terminal import working
    from harness.runner import execution, machine

    workspace = open_workspace(root)
    record = workspace.find(run)
    with working() as progress:
        if machine.torchrun_place()[0] > 0:
            record.device = machine.pick_device(device)
            return execution.follow(*execution.reopen(record, workspace), record, workspace)
        record = execution.resume(record, workspace, progress, device)
    return _conclude(record, workspace, as_json)


def predict(
    run: Run,
    file: Annotated[
        Path | None, typer.Option("--input", help="A text file; its outputs are printed.")
    ] = None,
    task: MaybeTask = None,
    device: Device = "auto",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Use a trained run on a file, or on test sets that arrived after training.

    Example: harness predict baseline-3f9a --task as-en.toml
    """
    from harness.cli.terminal import working
    from harness.runner import reuse, tasks

    if (file is None) == (task is None):
        raise UsageError("Give either --input FILE or --task TASK.")
    workspace = open_workspace(root)
    record = workspace.find(run)
    if file is None:
        with working() as progress:
            found = tasks.find_task(str(task), workspace, remember=True)
            record = reuse.predict_task(record, found, workspace, progress, device)
        return _conclude(record, workspace, as_json)
    with working() as progress:
        lines = reuse.predict_file(record, file, workspace, progress, device)
    if as_json:
        return print_json(lines)
    return typer.echo("".join(f"{line}\n" for line in lines).encode(), nl=False)


def sweep(
    systems: Annotated[list[str], typer.Argument(metavar="SYSTEM...", help=_SYSTEM_HELP)],
    task: TaskName,
    settings: Settings = None,
    seeds: Annotated[
        str, typer.Option(metavar="1,2,3", help="Runs that differ only in seed share a row.")
    ] = "1",
    grid: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B", help="Try each value of an option.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Runs at a time (default: 1; on Slurm, all).")
    ] = None,
    executor: Annotated[
        Literal["process", "slurm", "local"], typer.Option(help="slurm and local go through submitit.")
    ] = "process",
    slurm: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A submitit parameter, such as gpus_per_node=1."),
    ] = None,
    team: Team = None,
    device: Device = "auto",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Run every combination of systems, seeds and options. Finished runs are skipped, begun ones resumed.

    Example: harness sweep baseline --task as-en.toml --seeds 1,2,3 --grid dropout=0.1,0.3 --jobs 2
    """
    from harness.cli import views
    from harness.cli.terminal import tell, working
    from harness.runner import material, planning, plugins, tasks
    from harness.runner import sweep as sweeping
    from leaderboard import store

    if not all(seed.strip().isdecimal() and int(seed) <= _MAX_SEED for seed in seeds.split(",")):
        raise UsageError(f"--seeds takes whole numbers, as in 1,2,3, not '{seeds}'.")
    workspace = open_workspace(root)
    request = planning.Request(assignments(settings, "--set"), team=team, device=device)
    axes = {key: values.split(",") for key, values in assignments(grid, "--grid").items()}
    parameters = {key: int(v) if v.isdecimal() else v for key, v in assignments(slurm, "--slurm").items()}
    with working() as progress:
        found = [plugins.find_plugin(system) for system in systems]
        loaded = material.load_material(tasks.find_task(task, workspace, remember=True))
        plans = sweeping.plan_sweep(found, loaded, request, list(map(int, seeds.split(","))), axes, workspace)
        runs = sweeping.enlist(plans, workspace)
        pending = [run for run in runs if run.status not in ("finished", "running")]
        progress.note(
            f"{len(runs)} runs, of which {len(runs) - len(pending)} are finished or running already"
        )
        if executor == "process":
            sweeping.run_locally(pending, workspace, device, jobs or 1, progress)
        elif pending:
            parameters |= {"slurm_array_parallelism": jobs} if jobs else {}
            sweeping.run_with_submitit(pending, workspace, device, executor, parameters, progress)
    records = [workspace.run(run.id).load() for run in runs]
    store.refresh(workspace)
    if as_json:
        print_json([record_json(record, workspace) for record in records])
    else:
        views.sweep(records, list(axes))
    failed = [record for record in records if record.status in ("failed", "interrupted")]
    for record in failed:
        tell(f"{record.id}: {record.error or f'interrupted; see {workspace.run(record.id).log_file}'}", "red")
    if failed:
        raise HarnessError(
            f"{len(failed)} of {len(records)} runs did not finish. The same sweep again resumes them."
        )


def augment(
    system: Annotated[str, typer.Argument(metavar="SYSTEM", help=_SYSTEM_HELP)],
    task: TaskName,
    out: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Where the files go.")],
    seed: Seed = 1,
    settings: Settings = None,
    device: Device = "auto",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Write the data that a system would train on, for use in any toolkit.

    Example: harness augment word-noise --task as-en.toml -o noised
    """
    from harness.cli.terminal import say, working
    from harness.runner import augmenting, material, planning, plugins, tasks

    workspace = open_workspace(root)
    request = planning.Request(assignments(settings, "--set"), seed, device=device)
    with working() as progress:
        plugin = plugins.find_plugin(system)
        loaded = material.load_material(tasks.find_task(task, workspace, remember=True))
        plan = planning.plan(plugin, loaded, request, workspace)
        files = augmenting.write_augmented(plan, workspace, out, progress)
    if as_json:
        return print_json(
            {"files": {str(path): rows for path, rows in files.items()}, "stats": plan.record.stats}
        )
    return say("\n".join(f"{path}: {rows:,} rows" for path, rows in files.items()))


def _conclude(record: Record, workspace: Workspace, as_json: bool) -> None:
    from harness.cli import views
    from leaderboard import board, store

    if as_json:
        store.refresh(workspace)
        print_json(record_json(record, workspace))
    else:
        views.outcome(record, workspace, board.boards(workspace, board.Selection(record.task, with_dev=True)))
