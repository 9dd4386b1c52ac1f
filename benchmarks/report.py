"""Measurements as Markdown."""

import math
import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from benchmarks.cases import ENGINES, OURS, PEERS, WORKLOADS
from benchmarks.measuring import Result, Results
from benchmarks.targets import TARGETS

LEGEND = """A case is layers/batch. Dense ones have tanh, squared error, Adam and float32, unless they say otherwise.
conv6k5s2p is 6 filters of 5 × 5 with a stride of 2 and padding; block4 is a transformer's, with 4 heads.
Times are hot, with the cold time in brackets: building, compiling and the whole first run.
Memory is the process's peak, and after + what the work added to it.
× is the best peer's time over ours, for each of our engines."""
PACKAGES = ("tfmini", "numpy", "llvmlite", "jax", "torch", "tensorflow", "scikit-learn")


def workload_table(name: str, results: Results) -> str:
    engines = [engine for engine in ENGINES if any(engine in row for row in results.values())]
    alone, rows = WORKLOADS[name].alone, []
    for case, row in results.items():
        cells = [_cell(row[engine], alone) if engine in row else "" for engine in engines]
        times = {engine: result.time for engine, result in row.items() if not result.problem}
        best = min((peer for peer in PEERS if peer in times), key=times.__getitem__, default=None)
        ratios = [f"{times[best] / times[engine]:.2f}" for engine in OURS if best and engine in times]
        rows.append([str(case), *cells, best or "", ", ".join(ratios)])
    header = ["floor" if engine == "numpy" and name != "import" else engine for engine in engines]
    return _section(f"{WORKLOADS[name].title} ({name})", ["case", *header, "best peer", "×"], rows)


def target_table(results: Results) -> str:
    rows = []
    for target in TARGETS:
        for engine in target.engines:
            if score := target.score(results, engine):
                numbers = [f"{number:.2f}" for number in (target.goal, score.mean, score.worst)]
                place, verdict = f"{score.worst_case.workload} {score.worst_case}", "met" if score.met else "**missed**"
                rows.append([target.text, engine, str(score.cases), *numbers, place, verdict])
    header = ["target", "engine", "cases", "goal", "geometric mean", "worst", "worst case", "verdict"]
    return _section("Targets (more is better; only the cases and peers that ran count)", header, rows)


def problems(results: Results) -> list[str]:
    return [
        f"- {engine}, {case.workload} {case}: {result.problem}"
        for case, row in results.items()
        for engine, result in row.items()
        if result.problem
    ]


def checks(results: Results) -> str:
    compared = sum(sum(bool(result.answer) for result in row.values()) > 1 for row in results.values())
    verdict = "\n".join(problems(results)) or "No engine failed or disagreed."
    return f"### Checks\n\nAnswers were compared between engines in {compared} of {len(results)} cases.\n\n{verdict}\n"


def machine() -> str:
    listing = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    versions = [f"{name} {found.version}" for name in PACKAGES for found in [*metadata.distributions(name=name)][:1]]
    settings = [f"{name}={value}" for name, value in os.environ.items() if re.match("OPENBLAS|OMP|MKL|XLA", name)]
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the "
        f"start; {', '.join([platform.system(), f'Python {platform.python_version()}', *versions, *settings])}."
    )


def _cell(result: Result, with_memory: bool) -> str:
    if result.time == math.inf:
        return "**failed**"
    text = _duration(result.time) + (f" ({_duration(result.cold)})" if result.hot < math.inf else "")
    if with_memory:
        growth = f" +{result.growth / 1e6:.0f}" if result.growth < math.inf else ""
        text += f", {result.peak / 1e6:.0f}{growth} MB"
    return text + " **wrong**" * bool(result.problem)


def _duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:g} {unit}"


def _section(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    padded = [[name, "-" * max(map(len, [name, *cells])), *cells] for name, *cells in columns]
    lines = zip(*([cell.ljust(len(column[1])) for cell in column] for column in padded), strict=True)
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) if columns else ""
