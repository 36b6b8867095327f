#!/usr/bin/env bash
# Builds the last commit as another project would, from its git URL and with the default compiler. Then removes that
# build, and fixes and checks the examples with what was installed from it, with its tarball and with its .deb.
# After a build that failed, a second run in the same folder goes on from there.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=${1:?usage: from-git.sh FOLDER}
mkdir -p "$work"
cd "$work"
work=$PWD
if [[ $(ls -A) && ! -d project/build ]]; then
  echo "$work is not empty; name a new folder" >&2
  exit 2
fi

say() { printf '\n==> %s\n' "$*"; }

say "Building through FetchContent"
cmake -S "$root/test/install/Inputs/fetches" -B project/build -G Ninja -DMEMLIFT_URL="file://$root" \
  -DMEMLIFT_REF="$(git -C "$root" rev-parse HEAD)" -DKERNEL="$root/examples/stencil.cu"
cmake --build project/build --target memlift
# The target fails, as there is something to fix.
cmake --build project/build --target lint >lint.txt 2>&1 && exit 1
grep '\[memlift-' lint.txt

say "Installing and packaging"
built=project/build/_deps/memlift-build/build
cmake --install "$built" --prefix "$work/from git"
cpack --config "$built/CPackConfig.cmake" -B packages
cp -R project/build/_deps/memlift-src/examples examples
rm -rf project packages/_CPack_Packages

fix_examples() {
  local name=$1 memlift=$2/bin/memlift
  say "Fixing and checking the examples with $memlift"
  cp -R examples "examples-$name"
  cmake -S "examples-$name" -B "examples-$name/build" -G Ninja --log-level=WARNING
  (cd "examples-$name" && "$memlift" fix -p build --require-same)
  # Only a file that was rewritten includes it.
  grep -l memlift.cuh "examples-$name"/*.cu
  if grep -rlF -e "$work/project" "$2"; then
    echo "These files name the build folder" >&2
    exit 1
  fi
}

fix_examples git "$work/from git"

mkdir "from tarball"
tar -xf packages/memlift-*.tar.gz --strip-components=1 -C "from tarball"
fix_examples tarball "$work/from tarball"

shopt -s nullglob
for deb in packages/*.deb; do
  apt-get install --simulate "./$deb"
  dpkg-deb --extract "$deb" "from deb"
  fix_examples deb "$work/from deb/usr"
done
say "Every install fixed and checked the examples"
