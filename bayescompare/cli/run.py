"""`bayescompare run`."""

from argparse import Namespace
from pathlib import Path

from bayescompare.basics.errors import require_integer
from bayescompare.basics.phrases import printable
from bayescompare.cli.drawing import write_saved_report
from bayescompare.cli.job import command_line, report_failures
from bayescompare.cli.progress import progress_bar
from bayescompare.results.folder import DEFAULT_ROOT, Result, default_folder
from bayescompare.study.estimate import dry_run
from bayescompare.study.grid import plan_study
from bayescompare.study.result import StudyResult
from bayescompare.study.run import require_workers, run_trials
from bayescompare.study.single import run_single


def main(arguments: Namespace) -> int:
    require_workers(arguments.workers, arguments.scheduler)
    if arguments.max_replicates is not None:
        require_integer("--max-replicates", arguments.max_replicates, 1)
    study = plan_study(arguments.study, max_replicates=arguments.max_replicates)
    out = None if arguments.out is None else Path(arguments.out)
    if arguments.dry_run:
        if out is None and DEFAULT_ROOT.is_dir():
            out = default_folder(study.file.name)
        print(printable(dry_run(study, out, arguments.workers)))
        return 0
    result: Result | StudyResult
    with progress_bar("Starting", arguments.started) as progress:
        if study.file.replicates is None:
            result, folder = run_single(study, out, progress, command_line(arguments))
        else:
            result = run_trials(study, out, arguments.workers, arguments.scheduler, progress)
            folder = result.folder
    print(result, printable(f"Saved in {folder}"), sep="\n\n", flush=True)
    status = 0 if isinstance(result, StudyResult) else report_failures(result)
    if arguments.report:
        print(printable(f"Report: {write_saved_report(result, folder, arguments.started)}"))
    return status
