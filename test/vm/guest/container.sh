# tend as the first process of a container, from the Dockerfile that is shipped.
images
docker run -d --name box --memory 256m --memory-swap 256m --health-interval 5s tend-agent >/dev/null
box() { tend --host docker://box "$@"; }

check "the image's health check passes" eventually prints '^healthy' docker inspect -f '{{.State.Health.Status}}' box
check "the keeper is the first process" gives '.keeper_pid == 1' box daemon status --json
check "a server starts through docker://" prints '^web: ready .*port 8080' box start --name web --ready-port 0 -- httpd -f -p 8080 -h /www
check "a command runs as the image's user, in its directory" prints '^1000 /work$' box run -- 'echo $(id -u) $PWD'
check "a container and this machine are listed together" gives 'map(.host + " " + .name) | index("docker://box web")' box ps --json --host local
check "a container that does not exist is named" prints 'cannot reach docker://nothing: docker failed: .*No such container' tend ps --host docker://nothing
docker run -d --name bare base >/dev/null
check "a container without tend is named" prints 'tend is not on its PATH' tend ps --host docker://bare
docker rm -f bare >/dev/null

budget_is_within() { box metrics | tee /dev/stderr | awk -v limit="$1" '$1 == "tend_budget_memory_bytes" { fits = $2 > limit / 4 && $2 <= limit } END { exit !fits }'; }
check "the budget is a share of the container's memory limit" budget_is_within $((256 << 20))

box start --name db --ready-pattern up -- 'trap "echo flushed >flushed; exit" TERM; echo up; sleep 600 & wait' >/dev/null
docker stop -t 60 box >/dev/null
check "docker stop ends tend with status 0" prints '^0$' docker inspect -f '{{.State.ExitCode}}' box
docker start box >/dev/null
eventually docker exec box tend daemon status
check "each process had its signal first" prints '^flushed' box run -- cat flushed
check "the records outlast the container's stop" gives 'any(.name == "db" and .exit.reason == "shutdown")' box ps --all --json
docker rm -f box >/dev/null
tend daemon stop --yes >/dev/null
