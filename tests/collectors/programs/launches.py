"""Programs that launch kernels on the stand-in. The first argument names the one to run."""

import contextlib
import ctypes
import glob
import os
import pathlib
import resource
import signal
import struct
import sys
import time

import gpu
from gpu import Graph, Kernel, assemble, cuda


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def mixed():
    first, second = Kernel("twin", assemble("twin", salt=1)), Kernel("twin", assemble("twin", salt=2))
    scale = Kernel("_Z5scalePfi", assemble("_Z5scalePfi", lines=True), lazy=True)
    side = gpu.new_stream()
    memory, host = gpu.allocate(4096), ctypes.create_string_buffer(4096)
    cuda.cuMemcpyAsync(memory, host, ctypes.c_size_t(4096), side)
    cuda.cuMemsetD8Async(memory, 0, ctypes.c_size_t(512), None)
    first(blocks=2)
    second(blocks=3, stream=side)
    scale(blocks=5)
    assert scale(blocks=0) != 0
    graph = Graph(lambda stream: (second(blocks=3, stream=stream), first(blocks=2, stream=stream)))
    graph.replay()
    graph.replay()
    cuda.standInDropRecords(ctypes.c_size_t(11))


def built_graph():
    """As XLA does: the second kernel is never launched by itself, and shares the first one's name."""
    first, second = Kernel("twin", assemble("twin", salt=1)), Kernel("twin", assemble("twin", salt=2), lazy=True)
    first()
    graph, node = ctypes.c_void_p(), ctypes.c_void_p()
    cuda.cuGraphCreate(ctypes.byref(graph), 0)
    for kernel, blocks in ((second, 2), (first, 3)):
        parameters = (ctypes.c_uint64 * 9)(kernel.handle.value, blocks)
        cuda.cuGraphAddKernelNode_v2(ctypes.byref(node), graph, None, ctypes.c_size_t(0), parameters)
    cuda.cuGraphLaunch(graph, None)


def updated_graph(how):
    """Every launch of `first` has an odd grid, and every launch of `second` an even one."""
    first, second = Kernel("twin", assemble("twin", salt=1)), Kernel("twin", assemble("twin", salt=2))
    first(blocks=1)
    second(blocks=2)
    graph = Graph(lambda stream: (first(blocks=3, stream=stream), first(blocks=5, stream=stream)))
    graph.replay()

    def changed(stream):
        second(blocks=4, stream=stream)
        first(blocks=5, stream=stream)

    if how == "update":
        cuda.cuGraphExecUpdate_v2(graph.executable, Graph(changed).handle, None)
    elif how == "recapture":
        graph.record_again(changed)
    else:
        nodes = (ctypes.c_void_p * 2)()
        cuda.cuGraphGetNodes(graph.handle, nodes, ctypes.byref(ctypes.c_size_t()))
        parameters = (ctypes.c_uint64 * 9)(second.handle.value, 4)
        cuda.cuGraphExecKernelNodeSetParams_v2(graph.executable, ctypes.c_void_p(nodes[0]), parameters)
    graph.replay()


def many(count):
    kernel = Kernel("busy")
    for index in range(int(count)):
        kernel(blocks=1 + index)
    assert kernel(blocks=0) != 0


def children():
    kernel = Kernel("parent")
    kernel()
    for leave in (sys.exit, os._exit):
        if os.fork() == 0:
            leave(0)
        os.wait()
    os.spawnv(os.P_WAIT, sys.executable, [sys.executable, __file__, "ends", "_exit"])
    kernel()


def ends(how):
    early, late = Kernel("early"), Kernel("late")
    early()
    early()
    if how != "_exit":
        wait_until(lambda: cuda.standInUndelivered() == 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if how == "fault":
        early()
        Kernel("wild", body=cuda.standInFault)()
        assert late() != 0
        os.abort()
    if how == "crash":
        Kernel("wild", body=os.abort)()
    if how == "kill":
        Kernel("wild", body=lambda: os.kill(os.getpid(), signal.SIGKILL))()
    if how == "exec":
        os.execv(sys.executable, [sys.executable, __file__, "many", "3"])
    os._exit(0)


def fault_takes_times():
    cuda.standInLoseTimes()
    Kernel("waited_for")()
    cuda.cuCtxSynchronize()
    Kernel("innocent")()
    Kernel("wild", body=cuda.standInFault)()
    assert cuda.cuCtxSynchronize() != 0


def hears_of_fault(error):
    """Only from a copy on the thread's own stream."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    Kernel("wild", body=lambda: cuda.standInFaultWith(int(error)))()
    assert cuda.cuMemcpyDtoH_v2_ptds(None, None, None) == int(error)
    os.abort()


def hangs(ending):
    """To CUPTI, a kernel that hangs is like one that faulted, until the program waits for it."""
    early, stuck = Kernel("early"), Kernel("stuck", body=cuda.standInFault)
    early(blocks=2)
    early(blocks=3)
    stuck()
    (spool,) = glob.glob(os.path.join(os.environ["KDBG_SPOOL"], "cupti-*"))
    glimpse = struct.pack("<Q", 32 << 8 | 16)
    wait_until(lambda: pathlib.Path(spool).read_bytes().count(glimpse) == cuda.standInUndelivered() - 1)
    if ending == "killed":
        os.kill(os.getpid(), signal.SIGKILL)


def full_disk(how):
    kernel = Kernel("busy")
    if how == "limit":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
    else:
        with contextlib.suppress(OSError), open(how, "wb", buffering=0) as file:
            while file.write(bytes(1 << 16)):
                pass
    for _ in range(50_000):
        cuda.cuLaunchKernel(kernel.handle, 1, 1, 1, 128, 1, 1, 0, None, None, None)
    print("ran to the end")


def stops_kdbg(name):
    """Signals kdbg, which is the parent."""
    kernel = Kernel("busy")
    kernel()
    signal.signal(signal.SIGINT, lambda *_: sys.exit(42))
    parent = os.getppid()
    os.kill(parent, signal.Signals[name])
    if name != "SIGKILL":
        wait_until(lambda: False)
    wait_until(lambda: os.getppid() != parent)
    kernel()
    print("outlived kdbg")


def checkpoints(*numbers):
    """Each signal is sent to kdbg, as a batch system would, and must arrive here."""
    kernel = Kernel("busy")
    for number in map(int, numbers):
        signal.pthread_sigmask(signal.SIG_BLOCK, [number])
        os.kill(os.getppid(), number)
        print(signal.sigtimedwait([number], 120).si_signo)
        kernel()


def interrupted():
    """Ctrl+C reaches kdbg and the program alike."""
    Kernel("busy")()
    interrupts = []
    signal.signal(signal.SIGINT, lambda *_: interrupts.append("interrupted"))
    print("ready", flush=True)
    wait_until(lambda: interrupts)
    time.sleep(0.3)  # A second interrupt, passed on by kdbg, would land here.
    print(*interrupts, "once")
    sys.exit(42)


def toggles():
    kernel = Kernel("busy")
    control = os.path.join(os.environ["KDBG_SPOOL"], "control")

    def is_paused():
        with open(control, "rb") as file:
            return file.read(1)

    for blocks in (1, 2, 3, 4):
        kernel(blocks=blocks)
        before = is_paused()
        os.kill(os.getppid(), signal.SIGUSR1)
        wait_until(lambda before=before: is_paused() != before)


def prints(count="2"):
    def body(start):
        for index in range(int(count)):
            cuda.standInPrint(f"pid (0, 0, 0) idx ({index}) x: {start.value + index}".encode())

    cubin = assemble("quiet", "loud", printing=["loud"])
    loud, quiet = Kernel("loud", cubin, body, lazy=True), Kernel("quiet", cubin)
    print("before", flush=True)
    loud(ctypes.c_int(10))
    quiet()
    print("between", flush=True)
    loud(ctypes.c_int(20))
    cuda.cuCtxSynchronize()


def links_printf(name, call, arch="sm_90"):
    """A kernel that never comes to print. Says how large the print buffer is, and whether launches are waited for."""
    kernel = Kernel(name, assemble(name, printing=[name], call=call, arch=arch))
    kernel()
    size = ctypes.c_size_t()
    cuda.cuCtxGetLimit(ctypes.byref(size), 1)
    was_waited_for = cuda.standInWaits() > 0

    def is_let_go():
        waits = cuda.standInWaits()
        kernel()
        return cuda.standInWaits() == waits

    wait_until(is_let_go)
    print(size.value >> 20, "MiB,", "waited at first" if was_waited_for else "never waited")


def prints_at_first():
    """It prints in its first launch, so it may again, however long it is silent."""
    lines = ["first", *[None] * 30, "last"]
    kernel = Kernel("rare", assemble("rare", printing=["rare"]), lambda: line and cuda.standInPrint(line.encode()))
    for line in lines:  # noqa: B007
        kernel()
        time.sleep(0.005)


def short(blocks):
    Kernel("short")(blocks=int(blocks))


def expandable_segment():
    """Three mappings side by side in a larger reserved range, as PyTorch makes them."""
    piece, start = ctypes.c_size_t(1 << 16), ctypes.c_uint64()
    cuda.cuMemAddressReserve(ctypes.byref(start), ctypes.c_size_t(8 << 16), None, None, None)
    for index in (0, 1, 2, 4):
        address = ctypes.c_uint64(start.value + index * piece.value)
        cuda.cuMemMap(address, piece, None, None, None)
        cuda.cuMemSetAccess(address, piece, None, None)
        ctypes.memset(address.value, index, piece.value)
    Kernel("reader")(ctypes.c_uint64(start.value + 1000))


def raw_arguments():
    import numpy

    class Pair(ctypes.Structure):
        _fields_ = (("count", ctypes.c_uint64), ("pointer", ctypes.c_uint64))

    def body(out, step, _):
        out.array += step.value

    out, table = gpu.Tensor.of(numpy.zeros(1024, "uint8")), gpu.Tensor.of(numpy.arange(256, dtype="uint8"))
    kernel = Kernel("_ZN5maths3addIhEEvPT_", body=body, lazy=True)
    arguments = (out, ctypes.c_uint32(3), Pair(9, table.data_ptr() + 56))
    for _ in range(4):
        kernel(*arguments)
    other = Kernel("other")
    other()
    Graph(lambda stream: (kernel(*arguments, stream=stream), kernel(*arguments))).replay()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
