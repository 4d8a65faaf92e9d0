"""What the tests' programs use in place of a framework: the stand-in driver, through ctypes, and real cubins."""

import ctypes
import importlib.util
import pathlib
import subprocess
import tempfile
from ctypes import byref, c_size_t, c_uint64, c_void_p

cuda = ctypes.CDLL("libcuda.so.1")
cuda.standInLazyKernel.restype = c_void_p
status = cuda.cuInit(0)

_PTXAS = pathlib.Path(importlib.util.find_spec("triton").origin).parent / "backends/nvidia/bin/ptxas"
_BODY = ctypes.CFUNCTYPE(None, ctypes.POINTER(c_void_p))
_MODULE = """.version 8.0
.target sm_80
.address_size 64
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
.extern .func __assertfail(.param .b64 text, .param .b64 file, .param .b32 line, .param .b64 name, .param .b64 size);
"""
_KERNEL = """.visible .entry {name}(.param .u64 out) {{
    .reg .u64 %out;
    ld.param.u64 %out, [out];
    .loc 1 1 1
    st.global.u32 [%out], {salt};
    {call}
    ret;
}}
"""
_PRINT = """{ .param .b64 a; .param .b64 b; .param .b32 r; st.param.b64 [a], %out; st.param.b64 [b], %out;
    call.uni (r), vprintf, (a, b); }"""
_ASSERT = """{ .param .b64 a; .param .b64 b; .param .b32 c; .param .b64 d; .param .b64 e; st.param.b64 [a], %out;
    st.param.b64 [b], %out; st.param.b32 [c], 7; st.param.b64 [d], %out; st.param.b64 [e], 1;
    call.uni __assertfail, (a, b, c, d, e); }"""
_IF_WRONG = """{{ .reg .pred %fine; .reg .u32 %value; ld.volatile.global.u32 %value, [%out];
    setp.ne.u32 %fine, %value, 9; @%fine bra FINE; {} FINE: st.global.u32 [%out+4], 3; }}"""
CALLS = {
    "print": _PRINT,
    "print if wrong": _IF_WRONG.format(_PRINT),
    "print and assert if wrong": _IF_WRONG.format(_PRINT + _ASSERT),
    "print and trap if wrong": _IF_WRONG.format(_PRINT + "trap;"),
    "assert if wrong, then print": _IF_WRONG.format(_ASSERT) + _PRINT,
    "print, then assert if wrong": _PRINT + _IF_WRONG.format(_ASSERT),
}


def assemble(*names, printing=(), salt=0, lines=False, call="print", arch="sm_90"):
    """A cubin of kernels that do next to nothing. `salt` makes another binary of the same names."""
    kernels = (_KERNEL.format(name=name, salt=salt, call=CALLS[call] if name in printing else "") for name in names)
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "k.ptx").write_text(f'{_MODULE}.file 1 "{__file__}"\n' + "".join(kernels))
        options = ["-lineinfo"] if lines else []
        subprocess.run([_PTXAS, f"-arch={arch}", *options, "k.ptx", "-o", "k.cubin"], cwd=folder, check=True)
        return pathlib.Path(folder, "k.cubin").read_bytes()


def new_stream():
    stream = c_void_p()
    cuda.cuStreamCreate(byref(stream), 0)
    return stream


class Kernel:
    """`body` runs in place of the kernel's code, and gets the Python values that it was launched with."""

    def __init__(self, name, cubin=None, body=None, lazy=False):
        cubin = cubin or assemble(name)
        self.handle = c_void_p()
        if lazy:
            self.handle.value = cuda.standInLazyKernel(cubin, name.encode())
        else:
            module = c_void_p()
            cuda.cuModuleLoadData(byref(module), cubin)
            cuda.cuModuleGetFunction(byref(self.handle), module, name.encode())
        self.body = _BODY(lambda _: body(*self.arguments)) if body else None

    def __call__(self, *arguments, blocks=1, stream=None):
        self.arguments = arguments
        values = [c_uint64(it.data_ptr()) if isinstance(it, Tensor) else it for it in arguments]
        sizes = (c_size_t * len(values))(*map(ctypes.sizeof, values))
        cuda.standInDefineKernel(self.handle, self.body, sizes, c_size_t(len(values)))
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        return cuda.cuLaunchKernel(self.handle, blocks, 1, 1, 128, 1, 1, 1024, stream, pointers, None)


class Graph:
    def __init__(self, record):
        self.stream, self.handle, self.executable = new_stream(), c_void_p(), c_void_p()
        cuda.cuStreamBeginCapture_v2(self.stream, 0)
        self.finish(record)

    def record_again(self, record):
        cuda.cuStreamBeginRecaptureToGraph(self.stream, 0, self.handle)
        self.finish(record)

    def finish(self, record):
        record(self.stream)
        assert cuda.cuStreamEndCapture(self.stream, byref(self.handle)) == 0, "the capture was broken"
        cuda.cuGraphInstantiateWithFlags(byref(self.executable), self.handle, c_uint64(0))

    def replay(self):
        cuda.cuGraphLaunch(self.executable, self.stream)


def allocate(size):
    address = c_uint64()
    cuda.cuMemAlloc_v2(byref(address), c_size_t(size))
    return address


class Tensor:
    """A NumPy array in device memory, with as much of PyTorch's manner as Triton asks for."""

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype.name

    @classmethod
    def of(cls, values):
        import numpy

        memory = (ctypes.c_char * values.nbytes).from_address(allocate(values.nbytes).value)
        array = numpy.frombuffer(memory, values.dtype).reshape(values.shape)
        array[...] = values
        return cls(array)

    def data_ptr(self):
        return self.array.ctypes.data

    def stride(self, axis):
        return self.array.strides[axis] // self.array.itemsize
