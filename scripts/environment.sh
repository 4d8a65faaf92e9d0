# Sourced by the other scripts. Makes the pinned tool environments in the user's cache folder.
# shellcheck shell=bash

KDBG_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
KDBG_CACHE=${KDBG_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kdbg}

# Prints the pins in a list, without its comments.
pins() {
    sed -e 's/#.*//' -e '/^[[:space:]]*$/d' "$KDBG_ROOT/scripts/env/$1.txt"
}

# An environment is named after its pins, so a changed list never meets a stale environment.
environment_path() {
    echo "$KDBG_CACHE/$1-$(pins "$1" | sort | sha256sum | cut -c1-12)"
}

create_with_rattler() {
    local tools=$KDBG_CACHE/rattler
    if ! python3 -m pip --version >/dev/null 2>&1; then
        echo "kdbg: building needs micromamba, mamba or conda, or else python3 with pip." >&2
        return 1
    fi
    python3 -m pip install --quiet --upgrade --target "$tools" py-rattler==0.30.0 >&2
    PYTHONPATH=$tools python3 "$KDBG_ROOT/scripts/create_environment.py" "$@"
}

create_conda_environment() {
    local prefix=$1 tool specs
    mapfile -t specs < <(pins "$2")
    for tool in micromamba mamba conda; do
        if command -v "$tool" >/dev/null; then
            "$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${specs[@]}"
            return
        fi
    done
    create_with_rattler "$prefix" "${specs[@]}"
}

create_python_environment() {
    "$KDBG_BUILD_ENV/bin/python" -m venv "$1" &&
        "$1/bin/python" -m pip install --quiet --requirement "$KDBG_ROOT/scripts/env/$2.txt"
}

# A Triton, to put before the tests' own on PYTHONPATH, and in pytorch/ the Python with which torch.compile launches
# kernels. That is the same on every platform, so it comes from the wheel for macOS, which has no CUDA libraries.
create_framework_environment() {
    local install=("$KDBG_BUILD_ENV/bin/python" -m pip install --quiet --no-deps --no-compile --only-binary=:all:)
    "${install[@]}" --target "$1" --requirement <(pins "$2" | grep -v ^torch=) &&
        "${install[@]}" --target "$1/whole" --platform macosx_14_0_arm64 "$(pins "$2" | grep ^torch=)" &&
        mv "$1/whole/torch/_inductor/runtime" "$1/pytorch" &&
        rm -rf "$1/whole" "$1"/triton/{_C/libproton.so,backends/amd/lib,backends/nvidia/lib/cupti*} &&
        "$KDBG_BUILD_ENV"/bin/*-linux-gnu-strip "$1/triton/_C/libtriton.so"
}

# Unpacks Debian packages from the user's own sources. It installs nothing, and needs no privileges.
unpack_debian_packages() {
    local prefix=$1 work=$1/.apt names options package
    command -v apt-get >/dev/null || return 1
    mapfile -t names < <(pins "$2")
    mkdir -p "$work/lists/partial"
    options=(-qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
    # One source that is out of reach must not stop the others.
    apt-get "${options[@]}" update 2>/dev/null || true
    mapfile -t names < <(
        printf '%s\n' "${names[@]}"
        apt-get "${options[@]}" --simulate --no-install-recommends install "${names[@]}" | awk '$1 == "Inst" { print $2 }'
    )
    (cd "$work" && apt-get "${options[@]}" download "${names[@]}") || return 1
    for package in "$work"/*.deb; do
        dpkg-deb --extract "$package" "$prefix" || return 1
    done
    rm -rf "$work"
}

# ensure_environment LIST CREATOR: an interrupted creation leaves no marker and is done again.
ensure_environment() {
    local prefix
    prefix=$(environment_path "$1")
    [ -e "$prefix/.complete" ] && return
    mkdir -p "$KDBG_CACHE"
    (
        flock 9
        [ -e "$prefix/.complete" ] && exit
        echo "kdbg: installing scripts/env/$1.txt into $prefix (once)" >&2
        rm -rf "$prefix"
        "$2" "$prefix" "$1" >&2 && touch "$prefix/.complete"
    ) 9>"$prefix.lock"
}

use_build_environment() {
    ensure_environment build create_conda_environment
    KDBG_BUILD_ENV=$(environment_path build)
    ensure_environment server create_conda_environment
    KDBG_SERVER_ENV=$(environment_path server)
    export KDBG_BUILD_ENV KDBG_SERVER_ENV
    export PATH=$KDBG_BUILD_ENV/bin:$PATH
    export CCACHE_DIR=${CCACHE_DIR:-$KDBG_CACHE/ccache}
    # Lets separate checkouts share objects.
    export CCACHE_BASEDIR=$KDBG_ROOT
}

# Without the headers, the build leaves out the Level Zero collector and says so.
use_level_zero_environment() {
    ensure_environment level_zero create_conda_environment
    KDBG_LEVEL_ZERO_ENV=$(environment_path level_zero)
    KDBG_LEVEL_ZERO_HEADERS=/usr/include
    if [ ! -e /usr/include/level_zero/ze_api.h ] && ensure_environment level_zero_headers unpack_debian_packages; then
        KDBG_LEVEL_ZERO_HEADERS=$(environment_path level_zero_headers)/usr/include
    fi
    export KDBG_LEVEL_ZERO_ENV KDBG_LEVEL_ZERO_HEADERS
}

use_python_environment() {
    ensure_environment python create_python_environment
    KDBG_TEST_PYTHON=$(environment_path python)/bin/python
    export KDBG_TEST_PYTHON
}

use_framework_environments() {
    ensure_environment oldest create_framework_environment
    ensure_environment newest create_framework_environment
}

use_lint_environment() {
    ensure_environment lint create_conda_environment
    KDBG_LINT_ENV=$(environment_path lint)
    export KDBG_LINT_ENV
}
