"""Programs that profile themselves. Each writes what its profiler saw to the JSON file that it is given."""

import collections
import ctypes
import glob
import gzip
import json
import sys
from pathlib import Path

import torch
from scenes import bump_often, wait


def training_step():
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 512, batch_first=True, device="cuda", dtype=torch.bfloat16)
    optimiser = torch.optim.AdamW(layer.parameters())
    x = torch.randn(4, 100, 256, dtype=torch.bfloat16)
    mark = torch.zeros(1).cuda()

    def step():
        optimiser.zero_grad()
        layer(x.cuda()).float().square().mean().backward()
        optimiser.step()
        wait[(1,)](mark, 1_000_000)

    step()
    torch.cuda.synchronize()
    return step


def summarise(profile, trace):
    profile.export_chrome_trace(str(trace))
    events = json.loads(trace.read_text())["traceEvents"]
    calls = {it["args"]["correlation"]: it for it in events if it.get("cat") in ("cuda_runtime", "cuda_driver")}
    kernels = [it for it in events if it.get("cat") == "kernel"]
    return {
        "kernels": collections.Counter(it["name"] for it in kernels),
        "copies": sum(it.get("cat") == "gpu_memcpy" for it in events),
        "with_op": sum("External id" in it["args"] for it in kernels),
        "waits_us": [it["dur"] for it in kernels if it["name"] == "wait"],
        "least_delay_us": min(it["ts"] - calls[it["args"]["correlation"]]["ts"] for it in kernels),
    }


def torch_profiler(out):
    """Eleven steps: one before, two in a plain session, one between, six in a scheduled session, and one after."""
    step, trace, seen = training_step(), out.with_suffix(".trace"), []
    with torch.profiler.profile() as profile:
        step()
        step()
    seen.append(summarise(profile, trace))
    step()
    schedule = torch.profiler.schedule(wait=1, warmup=1, active=3, repeat=1)
    with torch.profiler.profile(
        schedule=schedule, on_trace_ready=lambda it: seen.append(summarise(it, trace))
    ) as profile:
        for _ in range(6):
            step()
            torch.cuda.synchronize()
            profile.step()
    step()
    return seen


def proton(out, mode=None):
    """Five steps, of which it profiles three."""
    import triton.profiler

    def leaves(node, path):
        path = [*path, node["frame"]["name"]]
        if "count" in node["metrics"]:
            yield "/".join(path[1:]), node["metrics"]
        for child in node["children"]:
            yield from leaves(child, path)

    step = training_step()
    triton.profiler.start(str(out), mode=mode)
    for _ in range(3):
        with triton.profiler.scope("step"):
            step()
    triton.profiler.finalize()
    step()
    return dict(leaves(json.loads(Path(f"{out}.hatchet").read_text())[0], []))


def exclusive(_):
    """Subscribes as torch.profiler's Cuspy does."""
    bump_often(2)
    cupti, handle, calls = ctypes.CDLL("libcupti.so.13"), ctypes.c_void_p(), []
    callback = ctypes.CFUNCTYPE(None)(lambda: calls.append(None))
    assert cupti.cuptiSubscribe_v2(ctypes.byref(handle), callback, None, None) == 0
    assert cupti.cuptiEnableDomain(1, handle, 1) == 0
    bump_often(3)
    assert cupti.cuptiUnsubscribe(handle) == 0
    bump_often(4)
    return len(calls)


def jax_profiler(out):
    import jax

    double = jax.jit(lambda x: jax.numpy.sin(x) * 2)
    x = double(jax.numpy.ones(1024)).block_until_ready()
    with jax.profiler.trace(f"{out}.jax"):
        for _ in range(3):
            double(x).block_until_ready()
    for _ in range(5):
        double(x).block_until_ready()
    (trace,) = glob.glob(f"{out}.jax/**/*.trace.json.gz", recursive=True)
    with gzip.open(trace) as file:
        return sum("kernel_details" in it.get("args", {}) for it in json.load(file)["traceEvents"])


if __name__ == "__main__":
    path = Path(sys.argv[2])
    path.write_text(json.dumps(globals()[sys.argv[1]](path, *sys.argv[3:])))
    torch.cuda.synchronize()
