#!/usr/bin/env bash
# Unpacks a release's source from the repository's history into a folder: that of a data
# format, or else the latest, with which the API check, the upgrade tests and the benchmark
# compare. If the history is not at hand, it says why and exits with status 3.
set -euo pipefail

case ${2:-latest} in
  1) released=aa98b10d7d2a83acd95108dfe9c3b98eaee1e54c ;;
  2 | latest) released=dc1ec47a879907703bff8b9661c8559dbd882aa7 ;;
  *)
    echo "no release has the data format $2" >&2
    exit 2
    ;;
esac

absent() {
  echo "the released commit ${released:0:7} is not at hand: $1" >&2
  exit 3
}

into=$(CDPATH='' cd -- "${1:?usage: released-source.sh FOLDER [FORMAT]}" && pwd)
cd "$(dirname "$0")/.."

command -v git >/dev/null || absent "git is not installed"
[ -e .git ] || absent "this is not a git checkout"
shallow=$(git rev-parse --is-shallow-repository)
if ! git cat-file -e "$released^{commit}" 2>/dev/null; then
  [ "$shallow" = false ] || absent "this clone is shallow; run git fetch --unshallow"
  absent "this repository's history lacks it"
fi
git archive "$released" | tar -x -C "$into"
