#!/usr/bin/env bash
# Fails if a package outside internal/ has changed incompatibly since the latest release.
set -euo pipefail
cd "$(dirname "$0")/.."

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/released"
scripts/released-source.sh "$stage/released"

# Installing by version keeps the tool out of go.mod.
GOBIN=$stage go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5

module=$(go list -m)
(cd "$stage/released" && "$stage/apidiff" -m -w "$stage/released.api" "$module")
# apidiff succeeds whatever it finds, and names every internal package that it leaves out.
"$stage/apidiff" -m -incompatible "$stage/released.api" "$module" 2>&1 >"$stage/changes" |
  sed '/^Ignoring internal package /d' >&2

if [ -s "$stage/changes" ]; then
  echo "apidiff: these changes break code that was written for the latest release:" >&2
  cat "$stage/changes" >&2
  exit 1
fi
echo "apidiff: nothing is incompatible with the latest release"
