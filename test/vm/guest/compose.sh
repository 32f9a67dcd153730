# "docker compose up" under tend, with no stop command.
images
cat >compose.yaml <<'END'
services:
  db:
    image: base
    command: [sh, -c, "dd if=/dev/zero of=/dev/shm/data bs=1M count=40; trap exit TERM; sleep inf & wait"]
  web:
    image: base
    command: [sh, -c, "trap exit TERM; sleep 5; httpd -f -p 80 -h /www & wait"]
    ports: ["127.0.0.1:8080:80"]
    depends_on: [db]
END
containers() { docker ps --all --format '{{.Names}}' | sort | xargs; }
has() { prints "^$1\$" containers; }
nothing_is_left() { has '' && ! prints compose_default docker network ls; }

check "a container's port makes it ready" prints '^site: ready .*port 8080' tend start --name site --ready-port 0 --wait 5m -- docker compose up
check "the server answers by then" prints hello curl -fsS http://127.0.0.1:8080
check "the containers' memory is the process's" eventually gives 'any(.tree[]; .command == "container compose-db-1" and .memory_bytes > 40e6)' tend show site --json
tend stop site
check "a stop leaves no container or network" nothing_is_left

tend start --name detached -- 'cd /root/compose && docker compose up -d db'
tend wait detached --timeout 5m
check "the budget counts the memory of a detached stack" eventually gives '.memory_bytes > 40e6' tend metrics --json
tend daemon restart >/dev/null
# This is the request of the dashboard's Dismiss.
check "Dismiss succeeds, after the daemon was replaced" gives '.stopped[0].gone' curl -fsS --unix-socket /root/.local/state/tend/api.sock \
	"http://tend/v1/processes/stop?workspace=$PWD" -d '{"names": ["detached"]}'
check "Dismiss leaves no container or network" nothing_is_left

# The person's own database runs first. Then an agent brings the whole project up, and leaves.
docker compose up -d db 2>/dev/null
{
	echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"agent","version":"1"}}}'
	echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
	echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"shell_exec","arguments":{"command":"docker compose up -d"}}}'
	eventually grep '"id":2' replies >&2
	check "an agent's call brings a stack up" eventually has 'compose-db-1 compose-web-1' >&2
} | tend mcp --grace 1s >replies
check "its lease's end removes its container, and not the person's" eventually has compose-db-1
docker compose down --timeout 0 2>/dev/null

tend start --name forced --ready-port 8080 --wait 5m -- docker compose up
tend stop --force forced
check "a forced stop leaves no container or network" nothing_is_left
tend daemon stop --yes >/dev/null
