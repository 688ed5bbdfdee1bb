#!/usr/bin/env bash
# Writes the kernel and the root disk of the tests' guest to .tools/guest, unless this version of the script already has.
set -euo pipefail
script=$(realpath "$0")
out=$(dirname "$script")/../../.tools/guest
PATH=$PATH:/usr/sbin

fail() {
	echo "build-guest.sh: $1" >&2
	exit 1
}

need() { command -v "$1" >/dev/null || fail "$1 is missing; install $2"; }

[ "$(uname -sm)" = "Linux x86_64" ] || fail "the guest runs this machine's programs, so it must be Linux on amd64"
need qemu-system-x86_64 "QEMU 7.2 or later, such as Debian's qemu-system-x86"
need mke2fs "Debian's e2fsprogs"
if cmp -s "$script" "$out/built-by"; then
	exit 0
fi
need debootstrap "Debian's debootstrap"
need micromamba "it from conda-forge"
[ "$(id -u)" = 0 ] || fail "debootstrap needs root; run $script once as root"

stage=$(mktemp -d)
trap 'rm -rf --one-file-system "$stage"' EXIT
root=$stage/root

packages=(
	linux-image-cloud-amd64 systemd systemd-sysv udev kmod dbus qemu-guest-agent
	docker.io docker-cli apparmor iptables
	busybox-static ca-certificates curl iproute2 openssl procps redis-tools
)
debootstrap --variant=minbase --include="$(IFS=,; echo "${packages[*]}")" trixie "$root"
rm "$root"/var/cache/apt/archives/*.deb
# The tests start what they need, and have no use for these services, which would take most of a boot.
rm -r "$root"/etc/systemd/system/*.wants
for unit in systemd-udev-trigger systemd-journal-catalog-update ldconfig getty-static serial-getty@; do
	ln -s /dev/null "$root/etc/systemd/system/$unit.service"
done
mkdir "$root/clone"

# Later versions of Compose refuse this buildx, which does not know its own version.
micromamba create --quiet --yes --prefix "$stage/conda" --override-channels --channel conda-forge \
	docker-compose=2.39.2 docker-buildx=0.34.1 minio-server=2025.01.20
install -D -t "$root/usr/local/lib/docker/cli-plugins" "$stage"/conda/bin/docker-{compose,buildx}
install "$stage/conda/bin/minio" "$root/usr/local/bin/"

mkdir -p "$out"
rm -f "$out"/{built-by,root.img}
cp "$root"/boot/vmlinuz-* "$out/kernel"
cp "$root/usr/bin/busybox" "$root/etc/ssl/certs/ca-certificates.crt" "$out/"
mke2fs -q -t ext4 -d "$root" "$out/root.img" 8G
cp "$script" "$out/built-by"
