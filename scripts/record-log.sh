#!/usr/bin/env bash
# Records fsm/testdata/formatN.log.gz with the code that was released as format N.
set -euo pipefail
cd "$(dirname "$0")/.."

format=${1:?usage: record-log.sh FORMAT}
log=$PWD/fsm/testdata/format$format.log.gz

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
scripts/released-source.sh "$stage" "$format"

for package in internal/testing/recording internal/testing/cmd/record; do
  rm -rf "${stage:?}/$package"
  mkdir -p "$stage/$package"
  cp "$package"/*.go "$stage/$package"
done
cd "$stage"
GOWORK=off go run -trimpath -tags "format$format" ./internal/testing/cmd/record "$format" "$log"
