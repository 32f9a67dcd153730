#!/bin/sh
# Runs a PostgreSQL of this worktree's own, on $PORT.
set -eu

# Debian keeps the server's programs off PATH.
for folder in /usr/lib/postgresql/*/bin; do PATH=$PATH:$folder; done

# PostgreSQL refuses to run as root, which is who runs things in most containers.
if [ "$(id -u)" = 0 ]; then
	exec unshare --user --map-user=nobody sh "$0"
fi

[ -f .data/PG_VERSION ] || initdb --pgdata .data --username shop --auth trust --no-sync --no-locale --encoding UTF8
exec postgres -D .data -p "$PORT" -k '' -c fsync=off -c shared_buffers=16MB
