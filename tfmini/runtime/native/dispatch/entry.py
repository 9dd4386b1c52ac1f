"""Calling a table of steps from Python, as one of Python's own built-in functions.

A call through ctypes would take longer than a small network's whole step. This one also reads the addresses of its
arguments, so that arrays are used where they lie. It needs nothing but Python's stable C interface.
"""

import ctypes
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np

from tfmini.runtime.native.llvm.emitter import Function, Index
from tfmini.runtime.native.llvm.values import Value

# What a call needs to know. The addresses of its arguments follow, and then a Slot for each use of one.
Header = IntEnum("Header", "START END IS_LONG SLOTS BUFFER", start=0)
Slot = IntEnum("Slot", "ADDRESS ARGUMENT OFFSET", start=0)
ARGUMENTS = Header.BUFFER + 16  # there is room for a Py_buffer, whose first word is the address of the elements
NOT_CONTIGUOUS = 2
_FASTCALL = 0x80


class _Method(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("code", ctypes.c_int64), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p))


def address_of(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def call_python(f: Function, name: str, *args: Index) -> Value:
    return f.call(address_of(getattr(ctypes.pythonapi, name)), *args)


def print_entry(run: Function) -> Function:
    """It gives what `run` does, or NOT_CONTIGUOUS. Other threads get the GIL during a long call."""
    f = Function("entry", ["own", "arrays", "count"])
    own, arrays, count = f.parameters
    start = call_python(f, "PyLong_AsVoidPtr", call_python(f, "PyTuple_GetItem", own, 0))
    header, buffer = f.at(start), start + 8 * Header.BUFFER
    for at in f.range(count):
        status = call_python(f, "PyObject_GetBuffer", f.at(arrays).load(at), buffer, 0)
        with f.when(status.astype(np.int32) != 0):
            call_python(f, "PyErr_Clear")
            f.return_(call_python(f, "PyLong_FromLong", NOT_CONTIGUOUS))
        header.store(header.load(Header.BUFFER), ARGUMENTS + at)
        call_python(f, "PyBuffer_Release", buffer)
    slots = header.shifted(ARGUMENTS + count).restrided((len(Slot), 1))
    for at in f.range(header.load(Header.SLOTS)):
        address, argument, offset = (slots.load(at, word) for word in Slot)
        f.at(address).store(header.load(ARGUMENTS + argument) + offset)
    steps = header.load(Header.START), header.load(Header.END)
    with f.when(header.load(Header.IS_LONG) == 0):
        f.return_(call_python(f, "PyLong_FromLong", f.call(run, *steps)))
    thread = call_python(f, "PyEval_SaveThread")
    failed = f.call(run, *steps)
    call_python(f, "PyEval_RestoreThread", thread)
    f.return_if(call_python(f, "PyErr_Occurred") != 0, 0)  # a KeyboardInterrupt: see `signals`
    f.return_(call_python(f, "PyLong_FromLong", failed))
    return f


def binder(entry: int) -> Callable[[np.ndarray, object], Callable[..., int]]:
    """bind(header, owner) gives the built-in function for a header. It keeps `owner` alive."""
    method = _Method(b"native_steps", entry, _FASTCALL)
    kind = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    new = kind(("PyCFunction_NewEx", ctypes.pythonapi))
    return lambda header, owner: new(ctypes.addressof(method), (header.ctypes.data, header, owner), None)
