"""The few calls of the CUDA driver that a replay needs, so that it depends on no framework."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

# CUdevice_attribute
L2_BYTES, MAJOR, MINOR, SHARED_LIMIT = 38, 75, 76, 97
# CUfunction_attribute
MOST_THREADS, STATIC_SHARED, LOCAL_BYTES, REGISTERS, DYNAMIC_SHARED, LARGE_CLUSTERS = 0, 1, 3, 4, 8, 14
# CUlaunchAttributeID
COOPERATIVE, CLUSTER_SIZE, CLUSTER_POLICY = 2, 4, 5

# Triton numbers the element types of a tensor map as the device does, which differs from the host in these.
_HOST_ELEMENT_TYPES = {8: 10, 9: 8, 10: 9}
_TF32 = 11
_TENSOR_MAP_BYTES = 128


class DriverError(Exception):
    pass


class _LaunchAttribute(ctypes.Structure):
    _fields_ = (("id", c_uint), ("padding", c_uint), ("value", c_uint * 16))


class LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared", c_uint),
        ("stream", c_void_p),
        ("attributes", ctypes.POINTER(_LaunchAttribute)),
        ("attribute_count", c_uint),
    )

    def set_attributes(self, attributes: dict[int, Sequence[int]]) -> None:
        entries = [_LaunchAttribute(key, 0, (c_uint * 16)(*value)) for key, value in attributes.items()]
        self.attributes = (_LaunchAttribute * len(entries))(*entries)
        self.attribute_count = len(entries)


class Parameter:
    """The bytes of one kernel parameter, aligned as a tensor map must be."""

    def __init__(self, value: int = 0) -> None:
        self._memory = ctypes.create_string_buffer(2 * _TENSOR_MAP_BYTES)
        self.address = -(-ctypes.addressof(self._memory) // _TENSOR_MAP_BYTES) * _TENSOR_MAP_BYTES
        # The driver reads as many of the low bytes as the kernel declares.
        c_uint64.from_address(self.address).value = value


class Gpu:
    """The first visible device. All work goes to its default stream."""

    def __init__(self) -> None:
        try:
            self._library = ctypes.CDLL("libcuda.so.1")
        except OSError:
            raise DriverError("libcuda.so.1, NVIDIA's driver, is not installed") from None
        self.call("cuInit", 0)
        self._device = self._get(c_int, "cuDeviceGet", 0)
        name = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", name, len(name), self._device)
        self.name = name.value.decode(errors="replace")
        self.arch = 10 * self.attribute(MAJOR) + self.attribute(MINOR)

    def call(self, function: str, *arguments: Any) -> None:
        status = getattr(self._library, function)(*arguments)
        if status != 0:
            words = c_char_p()
            self._library.cuGetErrorString(status, byref(words))
            raise DriverError(f"{(words.value or b'unknown error').decode()} (CUDA error {status})")

    def _get(self, kind: Any, function: str, *arguments: Any) -> Any:
        result = kind()
        self.call(function, byref(result), *arguments)
        return result

    def open(self) -> None:
        self.call("cuCtxSetCurrent", self._get(c_void_p, "cuDevicePrimaryCtxRetain", self._device))
        self._start, self._end = (self._get(c_void_p, "cuEventCreate", 0) for _ in range(2))

    def attribute(self, which: int) -> int:
        return int(self._get(c_int, "cuDeviceGetAttribute", which, self._device).value)

    def allocate(self, size: int) -> int:
        return int(self._get(c_uint64, "cuMemAlloc_v2", c_size_t(max(size, 1))).value)

    def zero(self, address: int, size: int) -> None:
        self.call("cuMemsetD8Async", c_uint64(address), 0, c_size_t(size), None)

    def copy(self, target: int, source: int, size: int) -> None:
        self.call("cuMemcpyDtoDAsync_v2", c_uint64(target), c_uint64(source), c_size_t(size), None)

    def upload(self, address: int, data: bytes) -> None:
        self.call("cuMemcpyHtoD_v2", c_uint64(address), data, c_size_t(len(data)))

    def download(self, address: int, size: int) -> bytearray:
        data = bytearray(size)
        if size:
            self.call("cuMemcpyDtoH_v2", (ctypes.c_char * size).from_buffer(data), c_uint64(address), c_size_t(size))
        return data

    def load(self, image: bytes, entry: str) -> Any:
        module = self._get(c_void_p, "cuModuleLoadData", image + b"\0")
        return self._get(c_void_p, "cuModuleGetFunction", module, entry.encode())

    def function_attribute(self, function: Any, which: int) -> int:
        return int(self._get(c_int, "cuFuncGetAttribute", which, function).value)

    def parameter_sizes(self, function: Any) -> list[int] | None:
        """None with a driver from before CUDA 12.4."""
        if not hasattr(self._library, "cuFuncGetParamInfo"):
            return None
        sizes: list[int] = []
        offset, size = c_size_t(), c_size_t()
        while self._library.cuFuncGetParamInfo(function, c_size_t(len(sizes)), byref(offset), byref(size)) == 0:
            sizes.append(size.value)
        return sizes

    def tensor_map(self, address: int, descriptor: dict[str, Any], layout: dict[str, Any]) -> Parameter:
        """`layout` is the kernel's entry in Triton's `tensordesc_meta`."""
        fields = dict(descriptor.get("fields", {}))
        rounds = fields.pop("round_f32_to_tf32", False)
        if fields or layout.get("is_im2col"):
            raise DriverError(f"replay cannot make a tensor descriptor with {', '.join(fields) or 'im2col'}")
        shape = list(reversed(descriptor["shape"]))
        shape[0] *= 2 if layout["fp4_padded"] else 1
        strides = [stride * layout["elem_size"] for stride in reversed(descriptor["strides"][:-1])]
        rank = len(shape)
        result = Parameter()
        no_interleave, promote_128_bytes = 0, 2
        self.call(
            "cuTensorMapEncodeTiled",
            c_void_p(result.address),
            _TF32 if rounds else _HOST_ELEMENT_TYPES.get(layout["elem_type"], layout["elem_type"]),
            rank,
            c_void_p(address),
            (c_uint64 * rank)(*shape),
            (c_uint64 * rank)(*strides),
            (c_uint * rank)(*reversed(layout["block_size"])),
            (c_uint * rank)(*[1] * rank),
            no_interleave,
            layout["swizzle"],
            promote_128_bytes,
            int(descriptor["nan_padding"]),
        )
        return result

    def timed_launch(self, config: LaunchConfig, function: Any, parameters: Any) -> float:
        """Waits for the kernel, and returns its nanoseconds."""
        self.call("cuEventRecord", self._start, None)
        self.call("cuLaunchKernelEx", byref(config), function, parameters, None)
        self.call("cuEventRecord", self._end, None)
        self.call("cuCtxSynchronize")
        return 1e6 * float(self._get(c_float, "cuEventElapsedTime", self._start, self._end).value)
