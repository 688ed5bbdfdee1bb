#!/usr/bin/env bash
# Fails if the package client, whose Go names are the only promised ones, has changed
# incompatibly since the latest release.
set -euo pipefail
cd "$(dirname "$0")/.."

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/released"
scripts/released-source.sh "$stage/released"

# Installing by version keeps the tool out of go.mod.
GOBIN=$stage go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5

package=$(go list -m)/client
(cd "$stage/released" && "$stage/apidiff" -w "$stage/released.api" "$package")
# apidiff succeeds whatever it finds.
"$stage/apidiff" -incompatible "$stage/released.api" "$package" >"$stage/changes"

if [ -s "$stage/changes" ]; then
  echo "apidiff: these changes break code that was written for the latest release:" >&2
  cat "$stage/changes" >&2
  exit 1
fi
echo "apidiff: nothing in the Go client is incompatible with the latest release"
