#!/bin/sh
# The benchmark's last step. It times cuBLAS and reads the card's peaks, into the file $RESULTS.
cd "$(dirname "$0")" || exit 2
PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

time_cublas() {
  compiler=$(command -v nvcc) || { echo "nvcc is not on PATH" && return 1; }
  toolkit=$(dirname "$(readlink -f "$compiler")")/..
  nvcc cublas.cu -o "$RESULTS.program" -lcublas -Xlinker "-rpath=$toolkit/lib64:$toolkit/lib" &&
    timeout 60 "$RESULTS.program" <gemms.txt >"$RESULTS.partial" && mv "$RESULTS.partial" "$RESULTS"
}

if time_cublas; then
  echo "cuBLAS was timed"
else
  echo "warning: cuBLAS was not timed, and the card's peaks were not read; the other figures stand"
fi
