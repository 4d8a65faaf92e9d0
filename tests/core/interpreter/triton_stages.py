"""Compiles a kernel as far as TTGIR with any supported Triton, and with no GPU."""

import contextlib

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import compiler


class Enough(Exception):
    pass


def stages_of(kernel, signature, constants, target="90", **options):
    """The texts of the source, the TTIR and the TTGIR. `signature` has the types of the parameters, in order."""
    gpu = GPUTarget("cuda", int(target), 32) if target.isdigit() else GPUTarget("hip", target, 64)
    backend = type(compiler.make_backend(gpu))
    texts = {}

    def keeping(name, stage):
        def run(module, metadata):
            texts[name] = str(module)
            if name == "ttgir":
                raise Enough
            return stage(module, metadata)

        return run

    def add_stages(self, stages, *arguments):
        original(self, stages, *arguments)
        for stage, given in (("ttir", "source"), ("ttgir", "ttir"), ("llir", "ttgir")):
            stages[stage] = keeping(given, stages[stage])

    types = dict(zip(kernel.arg_names, signature.split())) | dict.fromkeys(constants, "constexpr")
    aligned = {(index,): [["tt.divisibility", 16]] for index, kind in enumerate(types.values()) if kind[0] == "*"}
    aligned |= {(kernel.arg_names.index(name),): [["tt.divisibility", 16]] for name in options.pop("aligned", ())}
    original, backend.add_stages = backend.add_stages, add_stages
    try:
        with contextlib.suppress(Enough):
            triton.compile(compiler.ASTSource(kernel, types, constants, aligned), target=gpu, options=options)
    finally:
        backend.add_stages = original
    return texts
