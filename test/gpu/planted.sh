#!/bin/sh
# The `runner` suite's step. Most of its kernels have to come out wrong, so it holds the report to the expected lines.
cd "$(dirname "$0")" || exit 2
report=$(cases/bundle/run --results="$RESULTS" 2>&1)
code=$?
echo "$report"
[ "$code" != 2 ] || exit 2

missing=0
while IFS= read -r line; do
  case $report in *"$line"*) ;; *) echo "missing: $line" && missing=$((missing + 1)) ;; esac
done <expected
echo "expected lines: $(wc -l <expected), of which $missing are missing"
[ "$missing" = 0 ]
