"""A native program as text, for people to read."""

from collections.abc import Iterator, Mapping, Sequence

from tfmini.runtime.native.dispatch.linking import Call, InParts, Linked, Repeat, Step, calls_in


def listing(programs: Mapping[str, Linked], python: str | None) -> str:
    """The steps in order, as comments, and then each kernel once. `python` calls them, if some work is NumPy's."""
    calls = {call.source: call for linked in programs.values() for call in calls_in(linked.steps)}
    names = {source: f"@kernel{number}" for number, source in enumerate(calls, 1)}
    lines = [*python.splitlines(), ""] if python else []
    for name, linked in programs.items():
        lines += [f"{name}():" if python else "A run calls these kernels:", *_lines(linked.steps, names), ""]
    lines += ["Each takes a table of its arrays' addresses, a stretch of its items, and memory of its thread's own."]
    kernels = [f"; {call.name}\n{source.replace('@kernel', names[source])}" for source, call in calls.items()]
    return "\n\n".join(["\n".join(f"; {line}".rstrip() for line in lines), *kernels])


def _lines(steps: Sequence[Step], names: Mapping[str, str]) -> Iterator[str]:
    for step in steps:
        if isinstance(step, Call):
            shared = f" (in {len(step.items)} items for the threads)" if len(step.items) > 1 else ""
            yield f"  {names[step.source]:<10} {step.name}{shared}"
            yield from [f"  {'':<10}   for {step.purpose}"] if step.purpose else []
        elif isinstance(step, Repeat):
            yield f"  {step.turns} times:"
            yield from (f"  {line}" for line in _lines(step.body, names))
        elif isinstance(step, InParts):
            yield f"  in {len(step.parts)} parts for the threads, of which the first is:"
            yield from (f"  {line}" for line in _lines(step.parts[0], names))
