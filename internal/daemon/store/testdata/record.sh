#!/bin/sh
# Prints, as SQL, a store that holds one of everything, for the tests of later releases.
# Run it once for each schema version, as root, and never change what it printed:
#
#   scripts/isolate internal/daemon/store/testdata/record.sh "$PWD/tend" >internal/daemon/store/testdata/v2.sql
set -eu
grep -q isolate /proc/1/cmdline || { echo "record.sh mounts over /srv; run it under scripts/isolate" >&2; exit 1; }

# A folder of its own keeps this machine's paths and variables out of the store.
mount -t tmpfs tmpfs /srv
mkdir /srv/shop /srv/state
cp "$1" /srv/tend
cd /srv/shop
exec 3>&1 >/dev/null
tend() { env -i PATH=/usr/bin:/bin USER=ada GREETING=hello TEND_HOME=/srv/state /srv/tend "$@"; }
until_listed() { until tend ps --all --json | grep -q "$1"; do sleep 0.05; done; }

printf '[restart]\ndelay = "1h"\nmax_delay = "1h"\n' >/srv/state/config.toml
echo 'web: cat' >Procfile
printf '[processes.slow]\ncommand = "cat"\nready_pattern = "never"\n[processes.pending]\ncommand = "cat"\ndepends_on = ["slow"]\n' >tend.toml
cat >/srv/asker <<'END'
for tool in delete send; do
	echo '{"jsonrpc":"2.0","method":"notification/send","params":{"type":"permission_request","title":"May I?","tool":"'$tool'"}}'
done
cat >/dev/null
END
echo '{"manifest_version": 1, "agents": [{"id": "asker", "command": "sh", "args": ["/srv/asker"]}]}' >/srv/state/agent-manifest.json

# shellcheck disable=SC2016 # the command's own shell expands these
tend start --name exited --cwd / --owner codex --capability build -e EXTRA=world -- 'echo "$GREETING $EXTRA"; exit 3'
tend wait exited || true
tend start --name stopped --stop-signal INT --stop-grace 1 -- cat
tend stop stopped
tend start --name terminal --terminal --ready-pattern up --timeout 2h --memory-limit 1G --log-limit 1M -- 'echo up; cat'
tend start --name backoff --restart on-failure -- 'echo "error: no"; exit 1'
until_listed '"state":"backoff"'
tend up -d -f Procfile
tend up -d -f tend.toml 2>/dev/null &
until_listed '"state":"pending"'
tend agent start asker
until tend notifications --json | grep -q '"n2"'; do sleep 0.05; done
tend notifications respond n1 allow --remember
tend ui --no-open --page-token http://localhost:5173

# An agent's lease, with a place in some output, a monitor, and events that it has not been told of.
mkfifo /srv/requests
tend mcp --owner claude --grace 1h </srv/requests >/srv/replies &
exec 4>/srv/requests
request() {
	echo "{\"jsonrpc\":\"2.0\",\"id\":$1,\"method\":\"$2\",\"params\":$3}" >&4
	until grep -q "\"id\":$1" /srv/replies; do sleep 0.05; done
}
request 1 initialize '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"claude","version":"1"}}'
echo '{"jsonrpc":"2.0","method":"notifications/initialized"}' >&4
request 2 tools/call '{"name":"process_start","arguments":{"name":"leased","command":"echo up; read -r line; echo ERROR; exit 5","description":"a job","ready_pattern":"up","monitor":{"filter":"ERROR"}}}'
tend send leased go
tend wait leased || true
tend interrupt --hold

# As a power cut would leave it.
status=$(tend daemon status --json)
daemon=$(echo "$status" | sed 's/.*"daemon_pid":\([0-9]*\).*/\1/')
keeper=$(echo "$status" | sed 's/.*"keeper_pid":\([0-9]*\).*/\1/')
kill -STOP "$daemon"
kill -KILL "$keeper" "$daemon"
store() { sqlite3 -cmd '.timeout 5000' /srv/state/tend.db "$1"; }
{
	store .dump | sed "s/$(cat /proc/sys/kernel/random/boot_id)/00000000-0000-4000-8000-000000000000/g"
	echo "PRAGMA user_version = $(store 'PRAGMA user_version');"
} >&3
