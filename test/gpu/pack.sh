#!/usr/bin/env bash
# usage: pack.sh FOLDER [SUITE…]
# Writes the folder that does everything that needs a GPU, with the memlift on PATH.
# To add a suite, write a function suite_NAME that fills the folder $1 and leaves a program `run` in it.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$here/../..
limit_mb=50
arch=${MEMLIFT_GPU_ARCH:-sm_90}

mkdir -p "${1:?usage: pack.sh FOLDER [SUITE…]}"
out=$(cd "$1" && pwd)
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Each function of memlift.cuh against a plain twin. The sm_75 build has the fallbacks.
suite_header() {
  memlift init "$scratch" >/dev/null
  cd "$here/Inputs"
  memlift bundle plain.cu --against header.cu --arch="$arch" -o "$1" -- -I"$scratch" -arch=sm_75
}

# Every version of the examples, checked and timed. docs/benchmarks.md describes it.
suite_benchmark() {
  python3 -B "$root/bench/pack.py" --arch="$arch" -o "$1"
}

# The examples of the rules for stores and tile moves, checked and timed against their plain sources.
suite_instructions() {
  cd "$root/examples/instructions"
  memlift bundle ./*.cu --eager --arch="$arch" -o "$1"
}

# The examples' own program after `memlift fix`, which compares its results with a reference on the CPU.
suite_program() {
  cp -R "$root/examples" "$scratch/program"
  cd "$scratch/program"
  cmake -S . -B build -G Ninja --log-level=WARNING -DCMAKE_EXE_LINKER_FLAGS='-static-libstdc++ -static-libgcc -s'
  memlift fix -p build --eager --no-verify
  cmake --build build --parallel "$(nproc)"
  install -D build/tiles "$1/run"
}

suites=("$@")
((${#suites[@]})) || mapfile -t suites < <(compgen -A function suite_ | cut -d _ -f 2-)
for suite in "${suites[@]}"; do
  echo "Suite: $suite"
  ("suite_$suite" "$out/$suite")
done
install "$here/run.sh" "$out/run"

bytes=$(du -sb "$out" | cut -f 1)
if ((bytes >= limit_mb * 1000 * 1000)); then
  echo "pack.sh: $out holds $bytes bytes, and must stay under $limit_mb MB; give the launches smaller buffers" >&2
  exit 2
fi
