#!/usr/bin/env bash
# usage: pack.sh FOLDER [SUITE…]
# Writes the folder that does what needs a GPU, with the memlift on PATH.
# To add a suite, write a function suite_NAME that fills the folder $1 and lists its steps in $1/steps.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$here/../..
# In order of value: what no GPU has run in its present form, then the figures. The corpus fills a folder of its own.
suites=(runner header instructions program streams benchmark)
arch=${MEMLIFT_GPU_ARCH:-sm_90}

mkdir -p "${1:?usage: pack.sh FOLDER [SUITE…]}"
out=$(cd "$1" && pwd)
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

only_step() { echo "all $2" >"$1/steps"; }

# The runner's own comparison, on differences that it has to find. The bundle lies too deep to be sealed.
suite_runner() {
  cd "$scratch"
  cp "$here/Inputs/planted.cu" .
  sed 's/PLANTED 0$/PLANTED 1/' planted.cu >other.cu
  memlift bundle planted.cu --against other.cu --arch="$arch" -o "$1/cases/bundle"
  sed -n 's|^// expect: ||p' planted.cu >"$1/expected"
  install "$here/planted.sh" "$1"
  only_step "$1" planted.sh
}

# Each function of memlift.cuh against a plain twin. The sm_75 build has the fallbacks.
suite_header() {
  memlift init "$scratch" >/dev/null
  cd "$here/Inputs"
  memlift bundle plain.cu --against header.cu --arch="$arch" -o "$1/bundle" -- -I"$scratch" -arch=sm_75
  only_step "$1" bundle
}

# The examples of the rules for stores and tile moves, checked and timed against their plain sources. Without
# --simplest a rival rule could take an example's site, and its instruction would not run.
suite_instructions() {
  cd "$root/examples/instructions"
  memlift bundle ./*.cu --eager --simplest --arch="$arch" -o "$1/bundle"
  only_step "$1" bundle
}

# The examples' own program after `memlift fix`, which compares its results with a reference on the CPU.
suite_program() {
  cp -R "$root/examples" "$scratch/program"
  cd "$scratch/program"
  cmake -S . -B build -G Ninja --log-level=WARNING -DCMAKE_EXE_LINKER_FLAGS='-static-libstdc++ -static-libgcc -s'
  memlift fix -p build --eager --no-verify
  cmake --build build --parallel "$(nproc)"
  install -D build/tiles "$1/tiles"
  only_step "$1" tiles
}

# Every version of the examples, checked and timed. docs/benchmarks.md describes it.
suite_benchmark() {
  python3 -B "$root/bench/pack.py" --arch="$arch" -o "$1"
}

# The same for the examples with no tile.
suite_streams() {
  python3 -B "$root/bench/pack.py" --arch="$arch" --examples "$root/examples/streams" -o "$1"
}

# The kernels that the cost model is fitted on: what `fix` writes for each, and the model's next variants.
suite_corpus() {
  python3 -B "$root/bench/pack_corpus.py" --arch="$arch" -o "$1"
}

(($# == 0)) || suites=("$@")
for suite in "${suites[@]}"; do
  echo "Suite: $suite"
  ("suite_$suite" "$out/$suite")
done
"$here/seal.sh" "$out" "${suites[@]}"
