"""Compare tfmini's own times in two checkouts, to see whether a change has made it slower.

Both do the same cases, in processes of their own that take turns, and their answers must agree. The times
are the processor's, which other work on the machine disturbs less; set OPENBLAS_NUM_THREADS=1.

    git worktree add ../before main && python -m benchmarks.compare ../before .
"""

import argparse
import statistics
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.cases import OURS, Case, catalogue, takes_part
from benchmarks.measuring import Process, Result, check

USUAL = ("expression", "step", "forward", "ragged", "graph", "fit", "row", "build", "first")
_SERVE = "import time; from benchmarks.worker import serve; serve({engine!r}, time.process_time)"


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.compare", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("checkouts", nargs=2, type=Path, metavar="FOLDER", help="before, and after")
    add("-w", "--workloads", nargs="+", choices=USUAL, default=USUAL, metavar="W", help=", ".join(USUAL))
    add("-e", "--engines", nargs="+", choices=OURS, default=OURS[:2], metavar="E", help=", ".join(OURS))
    add("-s", "--shapes", nargs="+", default=["classroom", "medium"], metavar="S", help="as for python -m benchmarks")
    add("--rounds", type=int, choices=range(1, 100), default=3, metavar="N", help="turns for each checkout")
    options = parser.parse_args(words)
    for folder in options.checkouts:
        if not (folder / "tfmini" / "__init__.py").is_file():
            parser.error(f"{folder} is not a checkout of tfmini")

    def is_chosen(case: Case, engine: str) -> bool:
        return case.workload in options.workloads and takes_part(engine, case) and case.is_among(options.shapes)

    print(f"{'before, µs':>12}{'after, µs':>12}{'ratio':>7}")
    problems = 0
    for engine in options.engines:
        ratios: dict[str, list[float]] = {}
        with ExitStack() as stack:
            processes = [stack.enter_context(closing(Process(engine, _SERVE, folder))) for folder in options.checkouts]
            for case in (case for case in catalogue(0, quick=False) if is_chosen(case, engine)):
                before, after = _measure(case, processes, options.rounds)
                if problem := before.problem or after.problem:
                    problems += 1
                    print(f"{engine} {case.workload} {case}: {problem}", flush=True)
                    continue
                ratios.setdefault(case.workload, []).append(ratio := after.time / before.time)
                times = f"{before.time * 1e6:12.2f}{after.time * 1e6:12.2f}{ratio:7.2f}"
                print(f"{times}  {engine} {case.workload} {case}", flush=True)
        means = [f"{workload} {statistics.geometric_mean(each):.2f}" for workload, each in ratios.items()]
        print(f"{engine}, after over before, geometric means: {', '.join(means)}")
    return 1 if problems else 0


def _measure(case: Case, processes: list[Process], rounds: int) -> list[Result]:
    results = {"before": Result(), "after": Result()}
    for _ in range(rounds):
        for process, result in zip(processes, results.values(), strict=True):
            result.keep_best(process.ask(case))
    check(case, results)
    return list(results.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
