#!/bin/bash
# Records the sessions of tests/data/explain and resources/examples/failing-test on a GPU:   record.sh FOLDER
here=$(dirname "$(readlink -f "$0")")
out=$(readlink -f "$1")
decay=../../../../resources/examples/failing-test/test_decay.py

# record SESSION FILE EDITS ARGUMENT...  runs a copy of FILE that sed has edited, with snapshots of $kernels, or under
# kdbg check and pytest if that is empty.
record() {
    local session=$out/$1.kdbgsession folder=/tmp/example/$1 file=${2##*/} snapshots
    read -ra snapshots <<< "$kernels"
    mkdir -p "$folder" && sed "$3" "$here/$2" > "$folder/$file" && cd "$folder" || return
    export TRITON_CACHE_DIR=$folder/cache TORCHINDUCTOR_CACHE_DIR=$folder/inductor TORCHINDUCTOR_COMPILE_THREADS=1
    if [ "$kernels" ]; then
        kdbg capture --force -o "$session" "${snapshots[@]/#/--snapshot=}" -- python "$file" "${@:4}"
    else
        kdbg check --force -o "$session" -- pytest -q --tb=line "$file"
    fi
    python "$here/../../../data/sessions/keep_triton_ir.py" "$session"
}

mend='s/g + bos +/g + bos * H +/'
edits='s/^import torch$/# A comment that moves every line.\n&/; s/\bbos\b/begin/g; s/\bgates\b/loaded/g
    s/^\( *\)weights = \(.*\) \* decay$/\1scores = \2\n\1weights = scores * decay/'
kernels='running_gates decayed_attention'
(
    kernels='' record failed $decay ''
    kernels='' record passed $decay "$mend"
    record edited $decay "$mend; $edits; s/rows\[:, None\] >= cols/rows[:, None] > cols/"
    record wider $decay "$mend; s/tile=16/tile=32/"
) &
(
    record wrong_store $decay "$mend; s/total + (bos + steps) \* H + head/total + (bos + steps) * H + 1 - head/"
    record short_loop $decay "$mend; s/(tl.program_id(0) + 1) \* BT, BT/tl.program_id(0) * BT, BT/"
    kernels=layer_norm record padding_in_variance ../fault_scenes/reports/padding_in_variance.py \
        's/randn(64, 768)/randn(4, 768)/; s/\[(64,)\]/[(4,)]/'
    kernels=window_attention record masked_row_nan ../fault_scenes/reports/masked_row_nan.py 's/256, 64, 96/256, 16, 96/'
) &
kernels='*' record mixed scenes.py '' mixed
kernels='*' record inductor scenes.py '' inductor
kernels='*' record pairs_good pairs.py ''
kernels='*' record pairs_bad pairs.py "$(cat "$here/faults.sed")"
wait
