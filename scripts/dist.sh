#!/bin/sh
# Builds the release archives and their checksums.
#
#   VERSION    default: git describe, or "dev" outside a repository
#   DIST       the output folder; default: dist in the repository
#   PLATFORMS  OS/ARCH pairs, separated by spaces
set -eu

fail() {
	echo "dist.sh: $1" >&2
	exit 1
}

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
version=${VERSION:-$(git -C "$root" describe --always --dirty 2>/dev/null || echo dev)}
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
dist=${DIST:-$root/dist}

# The version goes into file names and linker flags.
case $version in
*[!A-Za-z0-9._+-]*) fail "version '$version' is unusable; set VERSION to letters, digits and ._+-" ;;
esac

# Everything is staged, so that a failed build leaves the output as it was.
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
trap 'exit 1' HUP INT TERM
mkdir "$stage/files" "$stage/out"
cp "$root/README.md" "$stage/files/"
chmod 644 "$stage/files/README.md"

# Unpacking as root restores the owner, which must not be the builder's.
archive() {
	if tar --version | grep -q GNU; then
		tar --owner=0 --group=0 --numeric-owner "$@"
	else
		# macOS would otherwise add its extended attributes and ._ files.
		COPYFILE_DISABLE=1 tar --uid 0 --gid 0 --numeric-owner --no-xattrs "$@"
	fi
}

checksum() {
	if command -v sha256sum >/dev/null; then
		sha256sum "$@"
	else
		shasum -a 256 "$@"
	fi
}

for platform in $platforms; do
	case $platform in
	?*/?*) os=${platform%/*} arch=${platform#*/} ;;
	*) fail "platform '$platform' is not OS/ARCH; write it like linux/amd64" ;;
	esac
	name=incrd_${version}_${os}_$arch.tar.gz
	echo "building $name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go -C "$root" build -trimpath \
		-ldflags "-s -w -X main.version=$version" -o "$stage/files/incrd" ./cmd/incrd
	chmod 755 "$stage/files/incrd"
	archive -czf "$stage/out/$name" -C "$stage/files" incrd README.md
done

(cd "$stage/out" && checksum incrd_*.tar.gz >SHA256SUMS)
mkdir -p "$dist"
mv -f "$stage"/out/* "$dist/"
