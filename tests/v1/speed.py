"""Time each course program as a whole process, here and on TensorFlow: python -m tests.v1.speed [STEPS [NAME ...]]"""

import subprocess
import sys
import time

from tests.v1.programs import PROGRAMS, scopes

_CHILD = """
import os, time
os.environ["TF_USE_LEGACY_KERAS"] = "1"  # tf_keras holds TensorFlow's cells
import {module} as tf
from tests.v1 import programs
tf.disable_v2_behavior()
start = time.perf_counter()
programs.results_of(tf, programs.{program}, steps={steps})
print(time.perf_counter() - start)
"""


def seconds(module, program, steps):
    """The time of the whole process, and of the program after its imports."""
    before = time.perf_counter()
    code = _CHILD.format(module=module, program=program.__name__, steps=steps)
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    return time.perf_counter() - before, float(output)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 10000
    for program in PROGRAMS:
        if program.__name__ in sys.argv[2:] or (program is not scopes and not sys.argv[2:]):
            theirs, ours = (seconds(module, program, steps) for module in ("tensorflow.compat.v1", "tfmini.v1"))
            cells = [f"{a:.2f} s | {b:.2f} s | {a / b:.1f}x" for a, b in zip(theirs, ours, strict=True)]
            print(f"| {program.__name__.replace('_', ' ')} | {' | '.join(cells)} |", flush=True)
