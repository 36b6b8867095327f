#!/bin/sh
# Runs every suite in this folder on the machine's GPU. A suite is a folder with a program named `run`, which gets this
# script's arguments. Exit codes, for a suite and for the whole: 0 same, 1 wrong, 2 error, 3 unchecked.
cd "$(dirname "$0")" || exit 2

codes='' table=''
for run in ./*/run; do
  suite=$(basename "$(dirname "$run")")
  printf '==== %s\n' "$suite"
  start=$(date +%s)
  "$run" "$@"
  code=$?
  case $code in
  0) verdict=same ;;
  1) verdict=wrong ;;
  3) verdict=unchecked ;;
  *) verdict=error code=2 ;;
  esac
  codes=$codes$code
  table=$table$(printf '\n%-12s %-10s %7d' "$suite" "$verdict" $(($(date +%s) - start)))
  echo
done

printf '%-12s %-10s %7s%s\n' suite verdict seconds "$table"
for code in 2 1 3; do
  case $codes in *$code*) exit $code ;; esac
done
exit 0
