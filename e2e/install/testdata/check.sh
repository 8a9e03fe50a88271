# Runs in the machine, with the manual's commands in /manual-N.sh.
set -ex
trap 'journalctl --no-pager -n 60 -u borescope-server -u borescope-agent' EXIT
sudo() { "$@"; }
cd /

. /manual-0.sh
until journalctl -u borescope-agent | grep 'needs CAP_SYS_ADMIN'; do sleep 1; done
. /manual-1.sh

probe() {
	until borescope ps | grep shop; do sleep 2; done
	id=$(borescope probe add --service shop main.step --log "$1 {n}")
	borescope tail "$id" --count 1 | grep "$1 [0-9]"
}
probe installed
for unit in server agent; do
	grep -E '^(Uid|CapEff|NoNewPrivs|Seccomp):' "/proc/$(systemctl show --value -p MainPID borescope-$unit)/status" | while read -r name value _; do echo "$unit $name $value"; done
done

# SIGQUIT ends a Go program as a crash does.
for unit in server agent; do
	crashed=$(systemctl show --value -p MainPID borescope-$unit)
	kill -QUIT "$crashed"
	while systemctl show --value -p MainPID borescope-$unit | grep -x -e 0 -e "$crashed"; do sleep 1; done
done
probe restarted

dpkg -i borescope_*.deb
probe upgraded
dpkg --purge borescope
! systemctl is-active borescope-agent borescope-server || exit 1
echo "all is well"
