"""Random kernels, each as Triton source and as the same statements in NumPy."""

import ml_dtypes
import numpy as np

FLOATS = {"fp16": np.float16, "bf16": ml_dtypes.bfloat16, "fp32": np.float32, "fp64": np.float64}
INTEGERS = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64, "u8": np.uint8, "u32": np.uint32}
SMALL = {"fp8e4nv": ml_dtypes.float8_e4m3fn, "fp8e5": ml_dtypes.float8_e5m2}
TYPES = FLOATS | INTEGERS | SMALL
SIDE = 32

# Triton's spelling, and NumPy's. x and y are floats, and i and j integers, each pair of one type.
EXACT = [
    ("x = x + y", "x = x + y"),
    ("y = x - y", "y = x - y"),
    ("x = x * y", "x = x * y"),
    ("y = tl.abs(x) - y", "y = abs(x) - y"),
    ("x = tl.maximum(x, y).to(x.dtype)", "x = np.fmax(x, y)"),
    ("y = tl.where(x < y, x, y + y)", "y = np.where(x < y, x, y + y)"),
    ("x = tl.where(i > j, x, y)", "x = np.where(i > j, x, y)"),
    ("x = tl.where(rows >= columns + 3, y, x)", "x = np.where(rows >= columns + 3, y, x)"),
    ("x = tl.trans(x)", "x = x.T"),
    ("y = y - tl.max(x, 1)[:, None].to(y.dtype)", "y = y - x.astype(float).max(1)[:, None].astype(y.dtype)"),
    ("x = x.to(tl.float32).to(tl.float16).to(tl.float32).to(x.dtype)", "x = through(x, np.float16)"),
    ("y = y.to(tl.float32).to(tl.bfloat16).to(tl.float32).to(y.dtype)", "y = through(y, ml_dtypes.bfloat16)"),
    ("x = x.to(tl.float32).to(tl.float8e4nv).to(tl.float32).to(x.dtype)", "x = through(x, SMALL['fp8e4nv'])"),
    ("y = y.to(tl.float32).to(tl.float8e5).to(tl.float32).to(y.dtype)", "y = through(y, SMALL['fp8e5'])"),
    ("x = x + (i & 7).to(x.dtype)", "x = x + (i & 7).astype(x.dtype)"),
    ("i = i + j", "i = i + j"),
    ("j = i * j - j", "j = i * j - j"),
    ("i = (i ^ j) | (j >> 2)", "i = (i ^ j) | (j >> 2)"),
    ("j = j << (i & 3)", "j = j << (i & 3)"),
    ("i = i // ((j & 15) + 1)", "i = (i - np.fmod(i, (j & 15) + 1)) // ((j & 15) + 1)"),
    ("j = j % ((i & 15) + 1)", "j = np.fmod(j, (i & 15) + 1)"),
    ("i = tl.minimum(i, j)", "i = np.minimum(i, j)"),
    ("j = j + ((rows * 5 + columns) % 7).to(j.dtype)", "j = j + ((rows * 5 + columns) % 7).astype(j.dtype)"),
    ("i = i + (rows * 2000000000 + columns).to(i.dtype)", "i = i + (rows * 2000000000 + columns).astype(i.dtype)"),
    ("i = tl.cumsum(i, 1, reverse=True).to(i.dtype)", "i = np.cumsum(i[:, ::-1], 1, i.dtype)[:, ::-1]"),
    ("j = j + tl.sum(i, 0)[None, :].to(j.dtype)", "j = j + i.sum(0, i.dtype)[None, :]"),
    ("x = tl.gather(x, (i & 31).to(tl.int32), 0)", "x = np.take_along_axis(x, (i & 31).astype(int), 0)"),
    (
        "y, x = tl.split(tl.reshape(tl.permute(tl.join(x, y), (2, 0, 1)), (32, 32, 2)))",
        "y, x = np.moveaxis(np.stack([x, y]).reshape(32, 32, 2), 2, 0)",
    ),
]
# These are in f32, and NumPy rounds them otherwise than a GPU, or than the interpreter.
INEXACT = [
    ("x = x * 0.5 + y", "x = x * np.float32(0.5) + y"),
    ("x = x / (1 + y * y)", "x = x / (1 + y * y)"),
    ("y = tl.exp(-tl.abs(x))", "y = np.exp(-abs(x))"),
    ("y = tl.log(1 + tl.abs(y))", "y = np.log(1 + abs(y))"),
    ("x = tl.sin(x) + tl.sqrt(1 + y * y)", "x = np.sin(x) + np.sqrt(1 + y * y)"),
    ("x = x - tl.sum(y, 1)[:, None] * 0.125", "x = x - y.sum(1)[:, None] * np.float32(0.125)"),
    ("y = tl.cumsum(x, 0) * 0.25", "y = np.cumsum(x, 0) * np.float32(0.25)"),
    ("x = tl.dot(x, y, input_precision='ieee') * 0.125", "x = x @ y * np.float32(0.125)"),
]

TEMPLATE = """
@triton.jit
def {name}(floats, integers, float_out, integer_out, height, width, trips):
    rows = tl.program_id(0) * 32 + tl.arange(0, 32)[:, None]
    columns = tl.program_id(1) * 32 + tl.arange(0, 32)[None, :]
    inside = (rows < height) & (columns < width)
    at = rows * width + columns
    x = tl.load(floats + at, inside, 1)
    y = tl.load(floats + height * width + columns * height + rows, inside, 2)
    i = tl.load(integers + at, inside, 3)
    j = tl.load(integers + height * width + at, inside, 4)
    {before}
    for _ in range(trips):
        {inside}
    tl.store(float_out + at, x + y, inside)
    tl.store(integer_out + at, i ^ j, inside)
"""


def through(values, narrow):
    """Triton's conversions to fp8 saturate."""
    single = values.astype(np.float32)
    limit = float(ml_dtypes.finfo(narrow).max) if np.dtype(narrow).itemsize == 1 else np.inf
    return single.clip(-limit, limit).astype(narrow).astype(np.float32).astype(values.dtype)


class RandomKernel:
    def __init__(self, name, random, is_exact):
        self.name, self.is_exact = name, is_exact
        self.float = random.choice(list(FLOATS)) if is_exact else "fp32"
        self.integer = random.choice(list(INTEGERS))
        choices = EXACT if is_exact else INEXACT
        self.before, self.inside = (
            [choices[index] for index in random.integers(len(choices), size=count)]
            for count in ((8, 3) if is_exact else (2, 1))
        )
        self.height, self.width, self.trips = (int(random.integers(1, limit)) for limit in (80, 80, 4))
        cells = 2 * self.height * self.width
        self.floats = random.normal(size=cells).astype(FLOATS[self.float])
        self.integers = random.integers(-(2**62), 2**62, cells).astype(INTEGERS[self.integer])
        self.signature = f"*{self.float} *{self.integer} *{self.float} *{self.integer} i32 i32 i32"
        self.grid = [-(-self.height // SIDE), -(-self.width // SIDE), 1]

    def source(self):
        before, inside = ([statement for statement, _ in part] for part in (self.before, self.inside))
        return TEMPLATE.format(name=self.name, before="\n    ".join(before), inside="\n        ".join(inside))

    def outputs(self):
        height, width, cells = self.height, self.width, self.height * self.width
        inputs = {
            "x": self.floats[:cells].reshape(height, width),
            "y": self.floats[cells:].reshape(width, height).T,
            "i": self.integers[:cells].reshape(height, width),
            "j": self.integers[cells:].reshape(height, width),
        }
        float_out, integer_out = np.empty_like(inputs["x"]), np.empty_like(inputs["i"])
        for top, left in np.ndindex(*self.grid[:2]):
            place = np.s_[top * SIDE : (top + 1) * SIDE, left * SIDE : (left + 1) * SIDE]
            inside = tuple(map(slice, float_out[place].shape))
            names = {"rows": top * SIDE + np.arange(SIDE, dtype=np.int32)[:, None]}
            names["columns"] = left * SIDE + np.arange(SIDE, dtype=np.int32)[None, :]
            for other, (name, whole) in enumerate(inputs.items(), 1):
                names[name] = np.full((SIDE, SIDE), other, whole.dtype)
                names[name][inside] = whole[place]
            for _, statement in self.before + self.inside * self.trips:
                exec(statement, globals(), names)
            float_out[place] = (names["x"] + names["y"])[inside]
            integer_out[place] = (names["i"] ^ names["j"])[inside]
        return float_out, integer_out
