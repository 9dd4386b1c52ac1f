"""Time tfmini and its peers on the same work, each in a process of its own, and print the tables as Markdown.

Engines: tfmini has no settings, and is timed hot once it has chosen its native tier, or after three seconds.
tfmini-numpy and tfmini-native have a fixed tier. jax-scan has a whole fit in one lax.scan. torch keeps images
channels last, and torch-nchw channels first. numpy is the floor: the matrix products alone.

Answers: all start from the same weights and data. The mean loss in each quarter of their first run (or a sample of the
outputs) must agree with the first engine's to 0.2% of the largest, or the command fails. That run is not shuffled.
Each library draws its own dropout masks, so there the margin is 20%: other masks move the loss by up to about 10%,
and no masks by 35% or more. A `fit` through an activation with a kink has 0.5%: rounding can put a unit on the other
side of it, which has parted two engines by 0.24%. The optimisers are set to
TensorFlow 1's formulas. scikit-learn sits out what it lacks.

A part in seconds: python -m benchmarks -w step fit -e tfmini jax -s 3-4-4-3 softplus
"""

import argparse
import shlex
import sys
import time
from contextlib import closing
from importlib.util import find_spec

from tqdm import tqdm

from benchmarks import report
from benchmarks.cases import ENGINES, WORKLOADS, catalogue, library, takes_part
from benchmarks.measuring import Bench, Results


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("-w", "--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS, metavar="W", help=", ".join(WORKLOADS))
    add("-e", "--engines", nargs="+", choices=ENGINES, metavar="E", help=f"{', '.join(ENGINES)}; or all installed")
    add(
        "-s",
        "--shapes",
        nargs="+",
        default=[""],
        metavar="S",
        help="part of a case's name, or its scale (classroom, medium, large) or family (dense, recurrent, ...)",
    )
    add("--seed", type=int, default=0, help="draws the further shapes, the weights and the data")
    add("--rounds", type=int, choices=range(1, 100), metavar="N", help="turns for each engine: 3, or 2 with --quick")
    add("--quick", action="store_true", help="fewer cases, and still every target")
    options = parser.parse_args(words)

    installed = [engine for engine in ENGINES if find_spec(library(engine))]
    if missing := set(options.engines or ()) - set(installed):
        parser.error(f'cannot run {", ".join(missing)}; in the checkout: pip install ".[test,peers]"')
    engines = [engine for engine in installed if engine in (options.engines or installed)]
    plan = {
        case: entrants
        for case in catalogue(abs(options.seed), options.quick)
        if case.workload in options.workloads and case.is_among(options.shapes)
        if (entrants := [engine for engine in engines if takes_part(engine, case)])
    }
    if not plan:
        parser.error("no case has these workloads, engines and shapes")

    print(f"`{parser.prog} {shlex.join(words)}`".replace(" `", "`"), report.machine(), report.LEGEND, "", sep="\n\n")
    results: Results = {}
    start = time.perf_counter()
    with closing(Bench(options.rounds or (2 if options.quick else 3))) as bench:
        for name in dict.fromkeys(case.workload for case in plan):
            cases = tqdm([case for case in plan if case.workload == name], name, leave=False, disable=None)
            table = {case: bench.measure(case, plan[case]) for case in cases}
            print(report.workload_table(name, table), flush=True)
            results |= table
    print(report.target_table(results), report.checks(results), sep="\n")
    print(f"This took {time.perf_counter() - start:.0f} s.")
    return 1 if report.problems(results) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
