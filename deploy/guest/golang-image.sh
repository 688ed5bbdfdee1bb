#!/usr/bin/env bash
# Writes to the file $1 a stand-in for the Dockerfile's base image, which the guest cannot pull. The archive has this
# machine's Go, the modules' downloads, and a build cache, since compiling under emulation is slow.
set -euo pipefail
archive=$(realpath "$1")
cd "$(dirname "$0")/../.."
guest=$PWD/.tools/guest

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage"/image/{bin,tmp,etc/ssl/certs,go/pkg/mod/cache}
cp "$guest/ca-certificates.crt" "$stage/image/etc/ssl/certs/"
cp "$guest/busybox" "$stage/image/bin/"
for program in sh mkdir chmod; do
	ln -s busybox "$stage/image/bin/$program"
done

# Of all the modules on this machine, take those of go.mod.
go mod download
GOPROXY=file://$(go env GOMODCACHE)/cache/download GOMODCACHE=$stage/modules go mod download -modcacherw
mv "$stage/modules/cache/download" "$stage/image/go/pkg/mod/cache/"

# The cache serves the guest only if the compiler gets the same flags here as there. Without debugging data,
# which the Dockerfile strips anyway, the cache is much smaller.
GOCACHE=$guest/go-cache GOFLAGS='-buildvcs=false -gcflags=all=-dwarf=false' CGO_ENABLED=0 go build -trimpath -o /dev/null ./cmd/incrd

tar -cf "$archive" -C "$stage/image" .
tar -rf "$archive" -C "$guest" go-cache
tar -rf "$archive" -C "$(go env GOROOT)" --transform 's,^,usr/local/go/,' --exclude testdata --exclude '*_test.go' --exclude src/cmd \
	VERSION go.env bin/go lib pkg src
