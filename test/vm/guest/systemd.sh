# The user unit of packaging/tend.service, through a reboot. This part runs once before it and once after.
ada() { setpriv --reuid ada --regid ada --init-groups env -i -C /home/ada HOME=/home/ada USER=ada PATH=/usr/bin XDG_RUNTIME_DIR=/run/user/1000 "$@"; }
unit() { ada systemctl --user show tend --value -p "$1"; }
is_the_units() { gives ".keeper_pid == $(unit MainPID)" ada tend daemon status --json; }
pid_of() { ada tend show "$1" --json | jq .pid; }
serves() { prints hello curl -fsS http://127.0.0.1:8080; }

if [ ! -e first-boot ]; then
	install -D -m 644 /mnt/packaging/tend.service /usr/lib/systemd/user/tend.service
	loginctl enable-linger ada
	eventually ada systemctl --user enable --now tend
	check "the unit runs the keeper" eventually is_the_units

	ada sh -c 'echo hello >index.html'
	ada tend start --name db --ready-pattern up -- 'trap "echo flushed >flushed; exit" TERM; echo up; sleep 9000 & wait'
	ada tend start --name web --depends-on db --ready-port 8080 -- busybox httpd -f -p 127.0.0.1:8080
	ada tend start --name migration -- 'echo ran >>migrations; sleep 9000'
	ada tend start --name unwanted --ready-port 8081 -- busybox httpd -f -p 127.0.0.1:8081
	ada tend stop unwanted
	pid=$(pid_of web)
	check "commands run in the unit's cgroup" prints 'tend.service$' cat "/proc/$pid/cgroup"
	check "a reload replaces the daemon" ada systemctl --user reload tend
	check "the server does not notice" test "$(pid_of web)" = "$pid"

	cp /proc/sys/kernel/random/boot_id first-boot
	systemctl reboot
	sleep infinity
fi

check "the guest has rebooted" test "$(cat first-boot)" != "$(cat /proc/sys/kernel/random/boot_id)"
check "the unit starts with nobody logged in" eventually is_the_units
check "the shutdown gave each process its signal" prints flushed cat /home/ada/flushed
check "nothing comes back unasked" gives 'length == 4 and all(.state == "stopped")' ada tend ps --all --json
check "tend resume would start the servers, in order" gives 'map(.name) == ["db", "web"]' ada tend resume --dry-run --json
check "tend resume brings them back" prints '^web: ready' ada tend resume
check "the server answers" serves
check "the job has not run again" test "$(cat /home/ada/migrations)" = ran

ada sh -c 'echo "resume = true" >.local/state/tend/config.toml'
pid=$(pid_of web) keeper=$(unit MainPID)
ada systemctl --user kill --kill-whom main --signal KILL tend
replaced() { [ "$(unit MainPID)" != "$keeper" ] && is_the_units; }
check "systemd replaces a keeper that was killed" eventually replaced
check "with resume = true the servers come back by themselves" eventually gives "any(.name == \"web\" and .ready and .pid != $pid)" ada tend ps --json

ada systemctl --user stop tend
check "the unit stops with success" prints '^success$' unit Result
check "it leaves no process" test -z "$(pgrep -u ada 'tend|busybox|sleep')"
loginctl disable-linger ada
