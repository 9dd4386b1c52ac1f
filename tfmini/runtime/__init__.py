"""Running a graph. The first four files are the whole idea; all the rest adds checks or speed, and can be skipped.

interpreter    walks a list of steps, and calls each op's forward
plan           makes that list from the fetches; `writes` orders its assignments, and `loops` plans a loop's step
store          holds the variables, to which `initialising` gives their first values
session        is what users call; `fetches` and `feeds` read its arguments

Checks
safeguards     wraps the interpreter, so that an error names its node
non_finite     finds where an inf or NaN first arises
gradient_check compares gradients with `finite_differences`

Speed
runner         chooses one of the `tiers` for each run, with `heavy_runs`, and keeps programs in a `cache`
request        is the shortest way from a repeated run to its program, and `batches` that from a data set
program        compiles a plan, through the three packages below
calls          lets compiled code call an op, or give a run back; `interrupts` keeps Ctrl-C out of its writes
compiler/      turns a plan into simple instructions, and improves them
numpy/         prints those as a Python function
native/        prints them as LLVM IR, and runs the machine code
"""

from tfmini.runtime.session import Session

__all__ = ["Session"]
