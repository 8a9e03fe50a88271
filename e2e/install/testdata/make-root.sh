#!/usr/bin/env bash
# make-root.sh FOLDER lays out just enough of this Debian host for systemd to
# boot, run /check.sh and power off.
set -euo pipefail
root=$1
mkdir -p "$root"/{usr/{bin,sbin,lib,lib64},etc/systemd/system,var/lib/dpkg,var/log,var/tmp,tmp,run,home,root,proc,sys,dev}
for dir in bin sbin lib lib64; do ln -s "usr/$dir" "$root/$dir"; done
chmod 1777 "$root/tmp" "$root/var/tmp"
chmod 755 "$root"

copy() { install -D "$1" "$root$1"; }
programs=(/usr/lib/systemd/systemd{,-journald,-shutdown})
for name in bash sh cat cut diff grep install rm sleep tar tee test uname \
	dpkg dpkg-deb dpkg-split ldconfig start-stop-daemon systemctl journalctl systemd-sysusers; do
	programs+=("$(PATH=/usr/bin:/usr/sbin type -P "$name")")
done
for file in "${programs[@]}" $( (ldd "${programs[@]}" 2>/dev/null || true) | grep -o '/[^ ]* (' | cut -d' ' -f1 | sort -u); do copy "$file"; done
cp -r /usr/share/dpkg --parents "$root"
for unit in systemd-journald.{service,socket}; do install -m 644 "/usr/lib/systemd/system/$unit" "$root/etc/systemd/system"; done
ln -s usr/lib/systemd/systemd "$root/init"

cd "$root/etc"
echo 'root:x:0:0::/root:/bin/sh' >passwd
echo 'root:x:0:' >group
echo 'ID=debian' >os-release
echo 'machine' >hostname
cd systemd/system
for target in sysinit basic multi-user; do printf '[Unit]\nDefaultDependencies=no\nWants=systemd-journald.service\nAfter=systemd-journald.service\n' >$target.target; done
printf '[Service]\nExecStart=/usr/bin/bash /check.sh\nExecStopPost=/usr/bin/systemctl -ff poweroff\nStandardOutput=tty\n' >check.service
printf '[Service]\nDynamicUser=yes\nExecStart=/usr/bin/bash -c "while sleep 1; do echo step 1; done | /usr/bin/shop"\n' >shop.service
printf '[Unit]\nWants=check.service shop.service\n' >default.target
