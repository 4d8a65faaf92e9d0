"""One-line edits of fla-core 0.6.2 and liger-kernel 0.8.7. They are model-labelled."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    scene: str
    file: str
    line: int
    old: str
    new: str


CUMSUM, STATE, OUTPUT = (f"fla/ops/{name}.py" for name in ("utils/cumsum", "common/chunk_h", "common/chunk_o"))
RECURRENT, ATTENTION = "fla/ops/gated_delta_rule/fused_recurrent.py", "fla/ops/attn/parallel.py"
LIGER = "liger_kernel/ops/"

FAULTS = [
    Fault("gate_load_batch", "simple_gla", CUMSUM, 67, "bos*H", "bos"),
    Fault("gate_store_batch", "simple_gla", CUMSUM, 68, "bos*H", "bos"),
    Fault("last_gate_batch", "simple_gla", STATE, 122, "bos * H", "bos"),
    Fault("last_gate_early", "simple_gla", STATE, 118, "- 1", "- 2"),
    Fault("last_chunk_skipped", "simple_gla", STATE, 96, "NT", "NT - 1"),
    Fault("diagonal_masked", "simple_gla", OUTPUT, 152, ">=", ">"),
    Fault("query_batch", "simple_gla", OUTPUT, 104, "bos * H", "bos"),
    Fault("scale_dropped", "simple_gla", OUTPUT, 161, "b_o * scale", "b_o"),
    Fault("gate_step", "gated_delta", RECURRENT, 168, "HV", "1"),
    Fault("delta_sign", "gated_delta", RECURRENT, 159, " - ", " + "),
    Fault("rescale_dropped", "attention", ATTENTION, 165, " * b_r", ""),
    Fault("wrong_key_head", "attention", ATTENTION, 59, "// G", "% H"),
    Fault("key_block_skipped", "attention", ATTENTION, 103, "BT,", "BT - BS,"),
    Fault("padded_divisor", "rms_norm", LIGER + "rms_norm.py", 128, "n_cols", "BLOCK_SIZE"),
    Fault("padding_counted", "layer_norm", LIGER + "layer_norm.py", 73, "(mask,", "(True,"),
    Fault("variance_saved", "layer_norm", LIGER + "layer_norm.py", 79, "rstd)", "var)"),
    Fault("position_divided", "rope", LIGER + "rope.py", 55, "%", "//"),
    Fault("padding_is_zero", "softmax", LIGER + "softmax.py", 26, '-float("inf")', "0.0"),
    Fault("mask_too_wide", "group_norm", LIGER + "group_norm.py", 66, "<", "<="),
    Fault("store_for_atomic", "embedding", LIGER + "experimental/embedding.py", 69, "atomic_add", "store"),
]

# kdbg was not run on these until it had been developed on the others.
HELD_OUT = [
    Fault("state_never_stored", "simple_gla", STATE, 112, "== 0", "== 1"),
    Fault("state_batch", "simple_gla", OUTPUT, 101, "i_b * NT", "i_b"),
    Fault("initial_state_row", "hgrn", "fla/ops/hgrn/fused_recurrent.py", 63, " * D", ""),
    Fault("output_stride", "swiglu", LIGER + "swiglu.py", 73, "stride", "(stride - 1)"),
    Fault("sum_overwritten", "kl_div", LIGER + "kl_div.py", 92, "+=", "="),
    Fault("rotation_sign", "rope", LIGER + "rope.py", 98, " + ", " - "),
    Fault("causal_reversed", "attention", ATTENTION, 154, ">=", "<="),
    Fault("mean_undivided", "layer_norm", LIGER + "layer_norm.py", 157, " / n_cols", ""),
]
