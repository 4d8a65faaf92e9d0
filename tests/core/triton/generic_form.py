"""Writes each file of Triton IR into a folder twice, as Triton prints it: N.custom and N.generic."""

import sys
from pathlib import Path

from triton._C.libtriton import ir, nvidia

folder = Path(sys.argv[1])
for number, path in enumerate(sys.argv[2:]):
    context = ir.context()
    ir.load_dialects(context)
    nvidia.load_dialects(context)
    module = ir.parse_mlir_module(path, context)
    (folder / f"{number}.custom").write_text(module.str())
    # MLIR prints a module that is not valid in the generic form, and a block with no terminator is not.
    builder = ir.builder(context)
    broken = builder.get_or_insert_function(module, "broken", builder.get_function_ty([], []), "private", False)
    module.push_back(broken)
    broken.add_entry_block()
    (folder / f"{number}.generic").write_text(module.str())
