#!/usr/bin/env bash
# Records fsm/testdata/formatN.log.gz with the recorder of the release of format N.
set -euo pipefail
cd "$(dirname "$0")/.."

format=${1:?usage: record-log.sh FORMAT}
log=$PWD/fsm/testdata/format$format.log.gz

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
scripts/released-source.sh "$stage" "$format"

cd "$stage"
GOWORK=off go run -trimpath ./internal/testing/cmd/record "$format" "$log"
