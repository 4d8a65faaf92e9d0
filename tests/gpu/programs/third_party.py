"""Launches other people's Triton kernels through their public functions:   python third_party.py liger.norms

Without an argument it lists the scenes. With --all it also lists those in awkward/, which look for faults with odd
sizes and rarer functions. They need the packages in scripts/env/third_party.txt.
"""

import ast
import importlib
import sys
from pathlib import Path


def scene_names(pattern):
    """Reads the files instead of importing them, since some of the libraries start CUDA when imported."""
    folder = Path(__file__).parent / "third_party_scenes"
    for file in sorted(folder.glob(pattern)):
        module = ".".join(file.relative_to(folder).with_suffix("").parts)
        for node in ast.parse(file.read_text()).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("scene_"):
                yield f"{module}.{node.name.removeprefix('scene_')}"


def use_one_configuration():
    """An autotuner's first configuration usually has the smallest tiles, so loops run several times."""
    from triton.runtime.autotuner import Autotuner

    run = Autotuner.run

    def run_first(self, *args, **kwargs):
        every = self.configs
        self.nargs = dict(zip(self.arg_names, args))
        self.configs = list(self.prune_configs(kwargs))[:1]
        try:
            return run(self, *args, **kwargs)
        finally:
            self.configs = every

    Autotuner.run = run_first


def run_scene(name):
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(1)
    use_one_configuration()
    library, _, scene = name.rpartition(".")
    getattr(importlib.import_module(f"third_party_scenes.{library}"), f"scene_{scene}")()
    torch.cuda.synchronize()


if __name__ == "__main__":
    if sys.argv[1:] in ([], ["--all"]):
        print(*scene_names("**/*.py" if sys.argv[1:] else "*.py"), sep="\n")
    else:
        for name in sys.argv[1:]:
            run_scene(name)
