"""From LLVM IR to machine code.

Ctrl-C waits for llvmlite: one that came just as it had freed a string would make it free that again, and end Python.
"""

import os
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from llvmlite import binding

from tfmini.runtime.interrupts import uninterrupted


class Processor(NamedTuple):
    """A kind of processor."""

    triple: str
    cpu: str
    features: str

    @property
    def vector_bytes(self) -> int:
        features = self.features.split(",")
        return 64 if "+avx512f" in features else 32 if "+avx" in features else 16

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def registers(self) -> int:
        return 32 if self.vector_bytes == 64 or self.is_arm else 16

    def machine(self) -> Any:
        return binding.Target.from_triple(self.triple).create_target_machine(self.cpu, self.features, opt=1, jit=True)


class Code:
    """A function in memory, which is freed when nothing holds any function that was compiled with it."""

    def __init__(self, engine: Any, name: str) -> None:
        self.engine, self.address = engine, engine.get_function_address(name)


@uninterrupted
def _host() -> Processor:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return Processor(
        binding.get_process_triple(), binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    )


processor = _host()
_kernels = WeakValueDictionary[tuple[Processor, str], Code]()
lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # so that no child begins in the middle of another thread's compile
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def compile_kernels(sources: Sequence[str]) -> list[Code]:
    """The code of each kernel. What is in memory already is not compiled again."""
    with lock:
        codes = {source: code for source in sources if (code := _kernels.get((processor, source)))}
        if new := [source for source in dict.fromkeys(sources) if source not in codes]:
            engine = load([source.replace("@kernel", f"@kernel{at}") for at, source in enumerate(new)])
            for at, source in enumerate(new):
                codes[source] = _kernels[processor, source] = Code(engine, f"kernel{at}")
        return [codes[source] for source in sources]


@uninterrupted
def load(sources: Sequence[str]) -> Any:
    """An engine that holds these functions as code that can be called."""
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), processor.machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(object_code(sources)))
    engine.finalize_object()
    return engine


def joined(sources: Sequence[str]) -> str:
    """One module of these functions, which declares each of LLVM's own functions once."""
    parts = [source.partition("\n}") for source in sources]
    declarations = dict.fromkeys(line for *_, rest in parts for line in rest.splitlines())
    return "\n".join([*(f"{body}\n}}\n" for body, *_ in parts), *declarations])


def object_code(sources: Sequence[str]) -> bytes:
    """The vectors are explicit already, so one pass is enough: it moves local variables to registers."""
    with (
        binding.create_context() as context,
        processor.machine() as machine,
        binding.parse_assembly(joined(sources), context) as module,
    ):
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.run(module, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options()))
        return machine.emit_object(module)
