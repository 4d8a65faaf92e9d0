"""One launch's memory on the GPU, and the variants of its kernel."""

from __future__ import annotations

import ctypes
import math
from pathlib import Path
from typing import Any

import cuda_driver as cuda

# Room after each buffer, so that a read just past its end finds zeros and does not fault.
_MARGIN = 4096
_PREFER_SHARED = 1
_SHARED_WITHOUT_ASKING = 48 << 10


class Memory:
    """The buffers that the arguments point into, each with a copy to restore it from."""

    def __init__(self, gpu: cuda.Gpu, folder: Path, buffers: list[dict[str, Any]]) -> None:
        self._gpu = gpu
        self.inputs = [(folder / buffer["file"]).read_bytes() for buffer in buffers]
        self.addresses: list[int] = []
        self._originals: list[int] = []
        for buffer, data in zip(buffers, self.inputs):
            size = buffer["misalignment"] + len(data) + _MARGIN
            start = gpu.allocate(size)
            gpu.zero(start, size)
            self.addresses.append(start + buffer["misalignment"])
            self._originals.append(gpu.allocate(len(data)))
            gpu.upload(self._originals[-1], data)
        self._flush_bytes = 5 * gpu.attribute(cuda.L2_BYTES)
        self._flush = gpu.allocate(self._flush_bytes)

    def restore(self) -> None:
        """Also empties the L2 cache. That keeps the GPU busy while the launch is queued, so no gap is timed."""
        for address, original, data in zip(self.addresses, self._originals, self.inputs):
            self._gpu.copy(address, original, len(data))
        self._gpu.zero(self._flush, self._flush_bytes)

    def read(self, buffer: int) -> bytearray:
        return self._gpu.download(self.addresses[buffer], len(self.inputs[buffer]))


class Kernel:
    """A variant, loaded and ready to launch. Making one raises DriverError if it does not fit the GPU or the job."""

    def __init__(
        self, gpu: cuda.Gpu, memory: Memory, job: dict[str, Any], variant: dict[str, Any], image: bytes, metadata: Any
    ) -> None:
        self._gpu = gpu
        self._memory = memory
        self._function = gpu.load(image, metadata["name"])
        self.registers = gpu.function_attribute(self._function, cuda.REGISTERS)
        self.spills = gpu.function_attribute(self._function, cuda.LOCAL_BYTES) // 4
        self._config = self._configure(job["grid"], variant, metadata)
        self.shared = self._config.shared + gpu.function_attribute(self._function, cuda.STATIC_SHARED)
        self._reserve_shared()

        self._record_bytes = variant["record_bytes"]
        self._records = gpu.allocate(self._record_bytes) if self._record_bytes else 0
        layouts = list(metadata.get("tensordesc_meta") or [])
        self._parameters = [self._parameter(argument, layouts) for argument in job["arguments"]]
        self._parameters += [cuda.Parameter(self._records)] if self._records else []
        self._check_parameters()
        # The driver ignores these where the kernel has no such parameters.
        for key in ("global_scratch_size", "profile_scratch_size"):
            size = (metadata.get(key) or 0) * math.prod(self._config.grid)
            self._parameters.append(cuda.Parameter(gpu.allocate(size) if size else 0))
        self._pointers = (ctypes.c_void_p * len(self._parameters))(*(p.address for p in self._parameters))

    def _configure(self, grid: list[int], variant: dict[str, Any], metadata: Any) -> cuda.LaunchConfig:
        config = cuda.LaunchConfig()
        cluster = metadata.get("num_ctas") or 1
        # Before Triton 3.6, a cluster can lie along any axes.
        sides = metadata.get("cluster_dims") or [1, 1, 1]
        sides = sides if math.prod(sides) == cluster else [cluster, 1, 1]
        config.grid[:] = [size * side for size, side in zip(grid, sides)]
        threads = 32 * metadata.get("num_warps", 0) or self._gpu.function_attribute(self._function, cuda.MOST_THREADS)
        config.block[:] = variant["block"] or (threads, 1, 1)
        config.shared = metadata.get("shared") or 0
        attributes: dict[int, Any] = {cuda.COOPERATIVE: [1]} if metadata.get("launch_cooperative_grid") else {}
        if cluster > 1:
            attributes.update({cuda.CLUSTER_SIZE: sides, cuda.CLUSTER_POLICY: [1]})
        if cluster > 8:
            self._gpu.call("cuFuncSetAttribute", self._function, cuda.LARGE_CLUSTERS, 1)
        config.set_attributes(attributes)
        return config

    def _reserve_shared(self) -> None:
        limit = self._gpu.attribute(cuda.SHARED_LIMIT)
        if self.shared > limit:
            raise cuda.DriverError(f"it needs {self.shared} bytes of shared memory, and this GPU has {limit}")
        if self.shared > _SHARED_WITHOUT_ASKING:
            self._gpu.call("cuFuncSetCacheConfig", self._function, _PREFER_SHARED)
            self._gpu.call("cuFuncSetAttribute", self._function, cuda.DYNAMIC_SHARED, self._config.shared)

    def _parameter(self, argument: dict[str, Any], layouts: list[Any]) -> cuda.Parameter:
        if "buffer" not in argument:
            return cuda.Parameter(argument["bits"])
        address = self._memory.addresses[argument["buffer"]] + argument["offset"]
        if "descriptor" not in argument:
            return cuda.Parameter(address)
        if not layouts:
            raise cuda.DriverError(f"the layout of the descriptor {argument['name']} is not known")
        return self._gpu.tensor_map(address, argument["descriptor"], layouts.pop(0))

    def _check_parameters(self) -> None:
        sizes = self._gpu.parameter_sizes(self._function)
        given = len(self._parameters)
        if sizes is not None and (len(sizes) < given or sizes[given:] not in ([], [8], [8, 8])):
            raise cuda.DriverError(f"it takes {len(sizes)} parameters, and {given} were given")

    def run(self) -> float:
        """From the launch's own inputs. Returns nanoseconds."""
        if self._records:
            self._gpu.zero(self._records, self._record_bytes)
        self._memory.restore()
        return self._gpu.timed_launch(self._config, self._function, self._pointers)

    def read_records(self) -> bytearray:
        return self._gpu.download(self._records, self._record_bytes)
