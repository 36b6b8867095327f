#!/bin/sh
# The benchmark's `run`. It times every bundle twice, since the least of many noisy times is too low: the first run
# picks tune's winner, and the second gives the figures. Then it times cuBLAS. Arguments go to the bundles.
# Out: benchmark.json, for bench/report.py. Exit codes: 0 same, 1 wrong, 2 error, 3 unchecked.
cd "$(dirname "$0")" || exit 2
PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
limit=${MEMLIFT_BENCHMARK_SECONDS:-400}
start=$(date +%s)
codes=''

rm -rf runs && mkdir runs || exit 2

list() {
  separator=''
  for file; do
    [ -s "$file" ] || continue
    printf '%s' "$separator"
    cat "$file"
    separator=,
  done
}

# After every step, so that a run that is cut short keeps what it has.
save() {
  cat >runs/partial <<END
{"format": "memlift-benchmark", "version": 1, "date": "$(date -u +%F)",
"plan": $(cat plan.json),
"card": $(cat runs/card.json 2>/dev/null || echo null),
"selection": [$(list runs/*.selection.json)],
"measurement": [$(list runs/*.measurement.json)]}
END
  mv runs/partial benchmark.json || exit 2
}

time_cublas() {
  compiler=$(command -v nvcc) || { echo "nvcc is not on PATH" && return 1; }
  toolkit=$(dirname "$(readlink -f "$compiler")")/..
  nvcc cublas.cu -o runs/cublas -lcublas -Xlinker "-rpath=$toolkit/lib64:$toolkit/lib" &&
    timeout 60 runs/cublas <gemms.txt >runs/card.partial && mv runs/card.partial runs/card.json
}

for bundle in bundles/*; do
  name=$(basename "$bundle" .tar.gz)
  if [ $(($(date +%s) - start)) -ge "$limit" ]; then
    echo "$name: not run, since MEMLIFT_BENCHMARK_SECONDS ($limit) have passed"
    codes=${codes}3
    continue
  fi
  tar -xzof "$bundle" -C runs || exit 2
  for pass in selection measurement; do
    log=runs/$name.$pass.txt
    "runs/$name/run" "$@" --results="runs/$name.$pass.json" >"$log" 2>&1
    code=$?
    [ $code -le 3 ] || code=2
    codes=$codes$code
    echo "$name, $pass, at $(($(date +%s) - start)) s: $(tail -n 1 "$log")"
    [ $code = 0 ] || echo "  the whole report is in $PWD/$log"
    save
  done
done

time_cublas || echo "warning: cuBLAS was not timed, and the card's peaks were not read; the other figures stand"
save
echo "The results are in $PWD/benchmark.json. bench/report.py makes the table from them."
for code in 2 1 3; do
  case $codes in *$code*) exit $code ;; esac
done
exit 0
