"""Prints seeded cases of integer ops, a line each: the op, its width, three inputs, and what NumPy makes of them."""

import numpy as np

random = np.random.default_rng(1)
COUNT = 120


def operands(bits):
    """Of every magnitude, and a third of them from the edges."""
    limits = np.iinfo(f"i{bits // 8}")
    spread = random.integers(limits.min, limits.max, COUNT, endpoint=True) >> random.integers(0, bits, COUNT)
    edges = random.choice([limits.min, limits.max, -1, 0, 1, bits], COUNT)
    return np.where(random.random(COUNT) < 1 / 3, edges, spread).astype(limits.dtype)


def emit(name, bits, first, second, third, results):
    signed = results.view(f"i{results.itemsize}")
    for row in zip(*np.broadcast_arrays(first, second, third, signed), strict=True):
        print(name, bits, *row)


for bits in (8, 16, 32, 64):
    a, b = operands(bits), operands(bits)
    ua, ub = a.view(f"u{bits // 8}"), b.view(f"u{bits // 8}")
    # NumPy, too, gives 0 for a division by zero.
    ops = {
        "arith.addi": a + b,
        "arith.subi": a - b,
        "arith.muli": a * b,
        "arith.andi": a & b,
        "arith.ori": a | b,
        "arith.xori": a ^ b,
        "arith.shli": ua << ub,
        "arith.shrsi": a >> b,
        "arith.shrui": ua >> ub,
        "arith.minsi": np.minimum(a, b),
        "arith.maxsi": np.maximum(a, b),
        "arith.minui": np.minimum(ua, ub),
        "arith.maxui": np.maximum(ua, ub),
        "arith.divsi": (a - np.fmod(a, b)) // b,
        "arith.divui": ua // ub,
        "arith.ceildivsi": a // b + (a % b != 0),
        "arith.ceildivui": ua // ub + (ua % ub != 0),
        "arith.floordivsi": a // b,
        "arith.remsi": np.fmod(a, b),
        "arith.remui": ua % ub,
        "tt.mulhiui": (ua.astype(object) * ub.astype(object) >> bits).astype(ua.dtype),
        "math.absi": np.abs(a),
        "math.ctpop": np.bitwise_count(ua),
        "math.cttz": np.bitwise_count(~ua & (ua - 1)),
        "math.ctlz": np.array([bits - int(number).bit_length() for number in ua]),
    }
    for name, results in ops.items():
        emit(name, bits, a, b, 0, results)
    for predicate, results in enumerate(
        [a == b, a != b, a < b, a <= b, a > b, a >= b, ua < ub, ua <= ub, ua > ub, ua >= ub]
    ):
        emit("arith.cmpi", bits, a, b, predicate, results)
    for to in (8, 16, 32, 64):
        emit("arith.trunci" if to < bits else "arith.extsi", bits, a, 0, to, a.astype(f"i{to // 8}"))
        if to > bits:
            emit("arith.extui", bits, a, 0, to, ua.astype(f"u{to // 8}"))

lower, upper, step = random.integers(-300, 300, COUNT), random.integers(-300, 300, COUNT), random.integers(1, 40, COUNT)
emit("scf.for", 32, lower, upper, step, np.array([len(np.arange(*it)) for it in zip(lower, upper, step, strict=True)]))
