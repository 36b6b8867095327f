#!/bin/sh
# Runs the suites of this folder on the machine's GPU, a step at a time. docs/gpu.md describes the steps and the results.
usage() {
  cat <<END
usage: run [--seconds=N] [--results=FILE] [--timeout=SECONDS] [SUITE…]

  SUITE              by default all, in this order: $(xargs <"$here/suites")
  --seconds=N        stop after N seconds
  --results=FILE     by default results.jsonl in this folder. A step that it has is not run again, unless that was an error.
  --timeout=SECONDS  when one run of a kernel counts as hanging

Exit codes: 0 same, 1 wrong, 2 error, 3 unchecked or unfinished.
END
}

fail() {
  echo "run: $*" >&2
  exit 2
}

here=$(cd "$(dirname "$0")" && pwd) || exit 2
start=$(date +%s)
limit=86400 hang=20 results=$here/results.jsonl suites=''
for word; do
  case $word in
  --seconds=*) limit=${word#*=} ;;
  --timeout=*) hang=${word#*=} ;;
  --results=?*) results=${word#*=} ;;
  -h | --help) usage && exit ;;
  *)
    grep -qxF -- "$word" "$here/suites" || fail "'$word' is no suite or option; see --help"
    suites="$suites $word"
    ;;
  esac
done
for number in "$limit" "$hang"; do
  case $number in '' | 0?* | *[!0-9]*) fail "'$number' is not a number of seconds" ;; esac
done
[ "$suites" ] || suites=$(cat "$here/suites")

scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT
trap 'exit 3' HUP INT TERM
log=${results%.jsonl}.log

# The results are replaced in one step, so they are whole whenever the run is cut short.
save() { cat >"$results.partial" && mv "$results.partial" "$results"; }

heading="{\"format\": \"memlift-gpu-run\", \"version\": 1, \"folder\": \"$(cat "$here/digest")\"}"
[ -s "$results" ] || echo "$heading" | save || fail "cannot write $results; name another file with --results"
[ "$(head -n 1 "$results")" = "$heading" ] || fail "$results is not from this folder; remove it, or name another file"

# These are about $suite and $step.
key() { echo "{\"suite\": \"$suite\", \"step\": \"$step\", "; }
recorded() { sed -n "s/^$(key)\"code\": \([0-3]\), \"seconds\": \([0-9]*\),.*/\\$1/p" "$results"; }

record() {
  [ -s "$scratch/results" ] || echo null >"$scratch/results"
  {
    grep -v "^$(key)" "$results"
    printf '%s"code": %d, "seconds": %d, "date": "%s", "results": ' "$(key)" "$code" "$1" "$(date -u +%F)"
    sed 's/^ *//' "$scratch/results" | tr -d '\n'
    echo '}'
  } | save || fail "cannot write $results"
}

# Gives a step's file at most $2 seconds.
perform() {
  rm -rf "$scratch/bundle" "$scratch/results"
  case $1 in
  *.json) cp "$1" "$scratch/results" || return 2 ;;
  *)
    if [ -f "$1.tar.gz" ]; then
      mkdir "$scratch/bundle" && tar -xzof "$1.tar.gz" -C "$scratch/bundle" || return 2
      find "$here/data" -type f -exec ln -s -t "$scratch/bundle/data" {} + || return 2
      timeout --foreground "$2" "$here/memlift-runner" "$scratch/bundle" --timeout="$hang" --results="$scratch/results"
    else
      RESULTS=$scratch/results timeout "$2" "$1"
    fi
    ;;
  esac
}

run_step() {
  begun=$(date +%s)
  left=$((start + limit - begun))
  [ "$left" -gt 0 ] || return
  perform "$here/$suite/$file" "$left" >"$scratch/report" 2>&1 </dev/null
  code=$?
  if [ "$code" = 124 ]; then
    echo "$suite/$step: cut short by --seconds"
    limit=0
    return
  fi
  [ "$code" -le 3 ] || code=2
  record $(($(date +%s) - begun))
  { echo "==== $suite/$step" && cat "$scratch/report"; } >>"$log"
  echo "$suite/$step, at $(($(date +%s) - start)) s: $(tail -n 1 "$scratch/report")"
  [ "$code" = 0 ] || sed '$d; /^  same /d; /^$/d; s/^/  /' "$scratch/report" | tail -n 20
}

# Prints the worst of the exit codes in $1.
worst() {
  for code in 2 1 3; do
    case $1 in *$code*) echo "$code" && return ;; esac
  done
  echo 0
}

all='' table='' unfinished=''
for suite in $suites; do
  codes='' finished=0 seconds=0
  while read -r step file; do
    case $(recorded 1) in [013]) ;; *) run_step ;; esac
    code=$(recorded 1)
    codes=$codes${code:-3}
    [ "$code" ] && finished=$((finished + 1)) seconds=$((seconds + $(recorded 2)))
  done <"$here/$suite/steps"
  case $(worst "$codes") in
  0) verdict=same ;;
  1) verdict=wrong ;;
  2) verdict=error ;;
  3) verdict=unchecked ;;
  esac
  [ "$finished" = ${#codes} ] || unfinished=yes
  all=$all$codes
  table=$table$(printf '\n%-12s %-10s %10s %7d' "$suite" "$verdict" "$finished of ${#codes}" "$seconds")
done

printf '\n%-12s %-10s %10s %7s%s\n' suite verdict steps seconds "$table"
echo "The results are in $results, and the reports in $log."
[ -z "$unfinished" ] || echo "Steps are left. Start it again with those results, and it goes on."
exit "$(worst "$all")"
