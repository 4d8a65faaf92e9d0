"""Imports the modules with which torch.compile launches kernels from a real PyTorch, and stands in for the rest."""

import ctypes
import importlib.machinery
import importlib.util
import os
import sys
import types
from pathlib import Path
from unittest import mock

import gpu

RUNTIME = Path(os.environ["PYTORCH_RUNTIME"])
REAL = ("hints", "static_cuda_launcher", "static_triton_launcher", "triton_compat", "triton_heuristics")


class Finder:
    def find_spec(self, name, path, target=None):
        package, _, module = name.rpartition(".")
        if package == "torch._inductor.runtime" and module in REAL:
            return importlib.util.spec_from_file_location(name, RUNTIME / f"{module}.py")
        if name.partition(".")[0] in ("torch", "sympy"):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec):
        return mock.MagicMock(__name__=spec.name, __path__=[], __version__="stand-in")

    def exec_module(self, module):
        pass


class StaticLauncher:
    """`body` gets each launch's arguments. As a driver may, this gives an unloaded function's handle to the next."""

    def __init__(self, body):
        self.body, self.kernels, self.free = body, {}, []

    def _load_kernel(self, path, name, shared, device):
        kernel = self.free.pop() if self.free else gpu.Kernel(name, Path(path).read_bytes(), lambda: self.work())
        self.kernels[kernel.handle.value] = kernel
        loaded = (kernel.handle.value, 40, 0)
        return (kernel.handle.value, *loaded) if (RUNTIME / "static_triton_launcher.py").exists() else loaded

    def _unload_kernel(self, module):
        self.free.append(self.kernels.pop(module))

    def _launch_kernel(self, function, x, y, z, warps, shared, types, arguments, stream):
        assert len(types) == len(arguments)
        self.work = lambda: self.body(*(argument for argument in arguments if argument is not None))
        self.kernels[function](blocks=x, stream=ctypes.c_void_p(stream))

    def fast(self, function, warps, shared, types, scratch):
        """As _FastCudaLauncher, which is bound to the function and never calls back into Python."""
        print("fast", types)
        return lambda x, y, z, stream, *own: self._launch_kernel(function, x, y, z, warps, shared, types, own, stream)


def install(launcher):
    """Returns triton_heuristics."""
    sys.meta_path.insert(1, Finder())
    import torch._C
    import torch._inductor.runtime.triton_helpers
    import torch._inductor.utils
    import torch.utils._ordered_set

    torch.version = types.SimpleNamespace(hip=None)
    torch.cuda.current_device = lambda: 0
    torch._C._StaticCudaLauncher, torch._C._FastCudaLauncher = launcher, launcher.fast
    torch._inductor.utils.is_rocm = lambda: False
    torch._inductor.runtime.triton_helpers.get_constexprs = lambda function: function.constexprs
    torch.utils._ordered_set.OrderedSet = set
    return importlib.import_module("torch._inductor.runtime.triton_heuristics")
