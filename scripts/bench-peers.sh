#!/usr/bin/env bash
# Installs current Redis and Valkey under .tools for make bench. Without
# micromamba, the benchmark uses the redis-server and redis-benchmark on PATH.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

command -v micromamba >/dev/null || exit 0
for peer in redis valkey; do
  [ -x ".tools/bench-$peer/bin/$peer-server" ] ||
    micromamba create -y -q -p "$PWD/.tools/bench-$peer" -c conda-forge "$peer-server" ||
    echo "cannot install $peer-server; going on without it" >&2
done
