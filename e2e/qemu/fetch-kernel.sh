#!/usr/bin/env bash
# fetch-kernel.sh ARCH FILE saves Debian 12's cloud kernel as FILE. It uses the
# host's apt sources with lists of its own, so it installs and changes nothing.
set -euo pipefail
arch=$1 file=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache "$(dirname "$file")"
apt=(-o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o "Dir::State::Lists=$work/lists"
	-o "Dir::Cache=$work/cache" -o Dir::State::Status=/dev/null -o Acquire::Languages=none)
apt-get "${apt[@]}" -qq update
package=$(apt-cache "${apt[@]}" pkgnames linux-image-6.1. | grep -E -- "-cloud-$arch\$" | sort -V | tail -n 1) ||
	{ echo "apt offers no Linux 6.1 for $arch: these tests need Debian 12's sources" >&2; exit 1; }
apt-get "${apt[@]}" -qq download "$package"
dpkg-deb --fsys-tarfile ./*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$file.part"
mv "$file.part" "$file"
