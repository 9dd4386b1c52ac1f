"""Which compiled programs a session keeps.

If each new program pushed out the oldest, more shapes in rotation than there are places would be compiled for ever.
So once the cache is full, a newcomer is interpreted until it has run often, and replaces only what lay idle meanwhile.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfmini.runtime.request import Request, Shapes

if TYPE_CHECKING:
    from tfmini.runtime.program import CompiledPlan

MOST_PROGRAMS, MOST_BYTES = 256, 512 * 2**20
RUNS_TO_REPLACE = 32  # compiling costs about ten interpreted runs
_MOST_WAITING = 4096


class ProgramCache:
    def __init__(self) -> None:
        self.clock = 0  # it ticks at each interpreted run, and a program notes it when it is used
        self._kept: dict[tuple[Request, Shapes], CompiledPlan] = {}
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._kept)

    @property
    def is_full(self) -> bool:
        return len(self._kept) >= MOST_PROGRAMS or (len(self._kept) > 2 and self._bytes >= MOST_BYTES)

    def admits(self, request: Request, shapes: Shapes, after: int) -> bool:
        """Count an interpreted run. Whether there have been `after` of them, and there is room for their program."""
        self.clock += 1
        if len(request.waiting) > _MOST_WAITING:
            request.waiting.clear()
        since, runs = request.waiting.pop(shapes, (self.clock, 0))
        if runs + 1 < (RUNS_TO_REPLACE if self.is_full else after):
            request.waiting[shapes] = since, runs + 1
            return False
        return self.make_room(idle_since=since)

    def make_room(self, idle_since: float) -> bool:
        """Drop programs that have not been used since then, the longest idle first. Whether that was enough."""
        while self.is_full:
            key, program = min(self._kept.items(), key=lambda item: item[1].last_used)
            if program.last_used >= idle_since:
                return False
            self._drop(*key)
        return True

    def add(self, request: Request, shapes: Shapes, program: CompiledPlan) -> None:
        if shapes in request.programs:
            self._drop(request, shapes)
        self._kept[request, shapes] = request.programs[shapes] = program
        self._bytes += program.bytes
        program.last_used = self.clock

    def clear(self) -> None:
        for key in list(self._kept):
            self._drop(*key)

    def _drop(self, request: Request, shapes: Shapes) -> None:
        del request.programs[shapes]
        self._bytes -= self._kept.pop((request, shapes)).bytes
