# Reports the CUDA kernels that memlift can rewrite, as annotations. It needs no GPU.
#
# Under Settings > Secrets and variables > Actions > Variables, set MEMLIFT_URL to the git URL that you get memlift
# from. Set MEMLIFT_REF to a tag or a commit too, or the newest commit is used.
name: memlift

on:
  pull_request:
  push:
    branches: [main, master]

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # --changed-since needs the history.
          persist-credentials: false

      - name: Fetch memlift
        id: fetch
        env:
          MEMLIFT_URL: ${{ vars.MEMLIFT_URL }}
          MEMLIFT_REF: ${{ vars.MEMLIFT_REF }}
        run: |
          if [ -z "$MEMLIFT_URL" ]; then
            echo "::error::Set the repository variable MEMLIFT_URL to the git URL that you get memlift from."
            exit 1
          fi
          git init --quiet "$RUNNER_TEMP/memlift"
          cd "$RUNNER_TEMP/memlift"
          git fetch --quiet --depth=1 -- "$MEMLIFT_URL" "${MEMLIFT_REF:-HEAD}"
          git checkout --quiet FETCH_HEAD
          echo "commit=$(git rev-parse HEAD)" >>"$GITHUB_OUTPUT"
          echo "$PWD/.toolchain/bin" >>"$GITHUB_PATH"

      - uses: actions/cache/restore@v4
        id: cache
        with:
          path: ${{ runner.temp }}/memlift/.toolchain
          key: memlift-${{ runner.arch }}-${{ steps.fetch.outputs.commit }}

      # LLVM and nvcc come from conda-forge into .toolchain, and memlift joins them there.
      - name: Build memlift
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          MEMLIFT_INSTALL: conda
        run: |
          cd "$RUNNER_TEMP/memlift"
          ./dev install .toolchain

      # Saved here, because a job that has findings fails, and a job that fails saves nothing at its end.
      - uses: actions/cache/save@v4
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          path: ${{ runner.temp }}/memlift/.toolchain
          key: ${{ steps.cache.outputs.cache-primary-key }}

      # Put your own build's steps here. Without a compile_commands.json in . or build, each .cu file is read alone.
      - name: Configure
        env:
          # CMake's own default is too old for most rules. A project that names its architectures keeps them.
          CUDAARCHS: ${{ vars.MEMLIFT_ARCHITECTURES || '80' }}
        run: |
          if [ -f CMakeLists.txt ]; then cmake -S . -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON; fi

      # To accept today's findings, commit the file from `memlift lint --write-baseline .memlift-baseline.json`.
      - name: Lint
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          options=(--format=github)
          if [ -n "$BASE" ]; then options+=(--changed-since "$BASE"); fi
          if [ -f .memlift-baseline.json ]; then options+=(--baseline .memlift-baseline.json); fi
          memlift lint "${options[@]}"
