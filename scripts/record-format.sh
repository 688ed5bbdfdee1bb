#!/usr/bin/env bash
# Has the working tree write the recorded logs and the fixtures of its newest data format, and tests them.
# It is the last step before that format's release, and refuses to replace a file.
set -euo pipefail
cd "$(dirname "$0")/.."

go run ./internal/testing/cmd/record fsm/testdata
go test ./fsm -run Recorded
go test ./e2e -run TestEveryFormatOpensWhole -format.write
