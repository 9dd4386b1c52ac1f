"""The engines' processes, run in turn. Their parent never imports NumPy: their peak memory starts at its own."""

import json
import math
import os
import pickle
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.cases import WORKLOADS, Case, library

PATIENCE = 2  # seconds; a process that takes longer is not started again for another round
TOLERANCE, KINK_TOLERANCE, DROPOUT_TOLERANCE = 0.002, 0.005, 0.2
KINKED = ("relu", "leaky_relu", "relu6", "selu")
MODULES = {"sklearn": "sklearn.neural_network"}
_FROM_CHECKOUT = "import sys; sys.path.insert(0, {folder!r}); import tfmini; del sys.path[0]\n"
_SERVE = "from benchmarks.worker import serve; serve({engine!r})"
_IMPORT = """import time; start = time.perf_counter(); import {module}; cold = time.perf_counter() - start
import json; from benchmarks.worker import peak_memory; print(json.dumps(dict(cold=cold, peak=peak_memory())))"""


@dataclass
class Result:
    """One engine on one case, in seconds and bytes. What was not measured is infinite."""

    cold: float = math.inf
    hot: float = math.inf
    peak: float = math.inf
    growth: float = math.inf
    answer: list[float] = field(default_factory=list)
    problem: str = ""

    @property
    def time(self) -> float:
        return self.hot if self.hot < math.inf else self.cold

    def keep_best(self, reply: dict[str, Any]) -> None:
        for name, value in reply.items():
            setattr(self, name, min(value, getattr(self, name)) if isinstance(value, int | float) else value)


Results = dict[Case, dict[str, Result]]


class Process:
    """An engine's process. Nothing of it runs while it waits for a case."""

    def __init__(self, engine: str, program: str = _SERVE, checkout: Path | None = None) -> None:
        program = program.format(engine=engine, module=MODULES.get(engine, library(engine)))
        if checkout:
            program = _FROM_CHECKOUT.format(folder=str(checkout.resolve())) + program
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (closed in `close`)
        self.child = subprocess.Popen(
            [sys.executable, "-c", program],
            cwd=Path(__file__).parent.parent,
            # An installed package has its bytecode cached, so a checkout may cache its own.
            env=os.environ | {"BENCHMARK_ENGINE": engine, "PYTHONDONTWRITEBYTECODE": ""},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            bufsize=0,
        )

    def ask(self, case: Case) -> dict[str, Any]:
        assert self.child.stdin and self.child.stdout
        with suppress(BrokenPipeError):
            self.child.stdin.write(pickle.dumps(case))
        if line := self.child.stdout.readline():
            return json.loads(line)
        status = self.child.wait()
        self.log.seek(0)
        print(log := self.log.read().strip(), file=sys.stderr)
        return {"problem": f"failed with status {status}: " + log.rpartition("\n")[2]}

    def close(self) -> None:
        self.child.kill()
        self.child.communicate()
        self.log.close()


class Bench:
    """Keeps a process for each engine. Engines take turns, round after round, so that a busy spell hits them alike."""

    def __init__(self, rounds: int) -> None:
        self.rounds = rounds
        self.processes: dict[str, Process] = {}

    def measure(self, case: Case, engines: list[str]) -> dict[str, Result]:
        results = {engine: Result() for engine in engines}
        waiting, alone = list(engines), WORKLOADS[case.workload].alone
        for _ in range(self.rounds):
            for engine in list(waiting):
                start = time.perf_counter()
                results[engine].keep_best(self._ask_new(engine, case) if alone else self._ask_kept(engine, case))
                if results[engine].problem or (alone and time.perf_counter() - start > PATIENCE):
                    waiting.remove(engine)
        check(case, results)
        return results

    def close(self) -> None:
        for process in self.processes.values():
            process.close()

    def _ask_kept(self, engine: str, case: Case) -> dict[str, Any]:
        if engine not in self.processes:
            self.processes[engine] = Process(engine)
        reply = self.processes[engine].ask(case)
        if "problem" in reply:
            self.processes.pop(engine).close()
        return reply

    def _ask_new(self, engine: str, case: Case) -> dict[str, Any]:
        start = time.perf_counter()
        process = Process(engine, _IMPORT if case.workload == "import" else _SERVE)
        try:
            reply = process.ask(case)
            return reply | {"cold": time.perf_counter() - start} if WORKLOADS[case.workload].whole else reply
        finally:
            process.close()


def check(case: Case, results: dict[str, Result]) -> None:
    """Note a problem with each answer that differs from the first engine's. NaN differs even from itself."""
    answered = [(engine, result) for engine, result in results.items() if result.answer]
    tolerance = KINK_TOLERANCE if case.workload in ("fit", "digits") and case.activation in KINKED else TOLERANCE
    if case.dropout and case.trains:
        tolerance = DROPOUT_TOLERANCE
    for _, result in answered:
        name, reference = answered[0]
        margin = tolerance * max(map(abs, reference.answer))
        for got, expected in zip(result.answer, reference.answer, strict=True):
            if not abs(got - expected) <= margin:
                result.problem = f"reached {got:.5g} where {name} reached {expected:.5g}"
