#!/usr/bin/env bash
# usage: seal.sh FOLDER SUITE…
# Makes a folder of suites ready to travel: compresses its bundles, and adds the `run` that takes the suites in that order.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
limit_mb=60

cd "${1:?usage: seal.sh FOLDER SUITE…}"
shift
printf '%s\n' "$@" >suites
install "$here/run.sh" run

# Bundles have the same runner, and mostly the same seeded buffers, which do not compress.
mkdir data
shopt -s nullglob
for manifest in */*/bundle.json; do
  bundle=$(dirname "$manifest")
  mv "$bundle/run" memlift-runner
  find "$bundle/data" -name '*.bin' -exec mv -t data {} +
  tar -czf "$bundle.tar.gz" -C "$bundle" .
  rm -r "$bundle"
done

digest=$(find . -type f -print0 | sort -z | xargs -0 cat | sha256sum | cut -c -16)
echo "$digest" >digest

bytes=$(du -sb . | cut -f 1)
if ((bytes >= limit_mb * 1000 * 1000)); then
  echo "seal.sh: $PWD holds $bytes bytes, and must stay under $limit_mb MB; bundle fewer variants, or smaller buffers" >&2
  exit 2
fi
