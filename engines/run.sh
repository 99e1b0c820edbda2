#!/bin/bash
# run.sh ENGINE COMMAND...: starts docker-26, containerd-store or podman, runs the command with DOCKER_HOST set to it, and stops it.
# It has its own processes and mounts, and keeps its images in target/engines. With the command, it is in the network
# of a container on the host's engine, so that its bridges and rules are its own.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
engine=$1
shift
case $engine in
docker-26 | containerd-store) programs=docker ;;
podman) programs=podman ;;
*) echo "There is no engine $engine. There are docker-26, containerd-store and podman." >&2 && exit 2 ;;
esac
mkdir -p "$here/../target/engines/$engine"
state=$(cd "$here/../target/engines/$engine" && pwd)
programs=$(dirname "$state")/programs/$programs
"$here/install.sh" "$engine" "$programs"

# A socket's path has to be short.
socket=$(mktemp -d)/engine.sock
case $engine in
podman)
    mkdir -p "$state/.config/containers"
    echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$state/.config/containers/policy.json"
    # Its own defaults are higher, and only a host with CAP_SYS_RESOURCE may raise a limit.
    files=$(ulimit -Hn) processes=$(ulimit -Hu | sed s/unlimited/-1/)
    printf '[containers]\ndefault_ulimits = ["nofile=%s", "nproc=%s"]\n' "$files:$files" "$processes:$processes" >"$state/containers.conf"
    daemon=(env CONTAINERS_CONF="$state/containers.conf" podman --root "$state/data" --runtime "$(command -v runc)" --cgroup-manager cgroupfs --events-backend file
        system service --time 0 "unix://$socket")
    ;;
*)
    echo "{\"features\": {\"containerd-snapshotter\": $([ "$engine" = containerd-store ] && echo true || echo false)}}" >"$state/daemon.json"
    daemon=(dockerd --config-file "$state/daemon.json" --data-root "$state/data" --host "unix://$socket"
        --userland-proxy=false --mtu 1400 --default-network-opt bridge=com.docker.network.driver.mtu=1400)
    ;;
esac
debian=runner-debian:bookworm
docker image inspect $debian >/dev/null 2>&1 || debian=debian:bookworm-slim
holder=$(docker run --detach --rm $debian sleep infinity)
trap 'pkill -P "${outer:-}" || true; wait; docker kill "$holder" >/dev/null; rm -rf "$(dirname "$socket")"' EXIT
inside=(nsenter --net --target "$(docker inspect --format '{{.State.Pid}}' "$holder")")
"${inside[@]}" env -i HOME="$state" PATH="$programs/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
    unshare --mount --pid --fork --kill-child --mount-proc --propagation private \
    tini -- sh -c 'mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && exec "$@"' sh "${daemon[@]}" >"$state/log" 2>&1 </dev/null &
outer=$!

own() { docker --host "unix://$socket" "$@"; }
for _ in $(seq 120); do
    own version >/dev/null 2>&1 || ! kill -0 "$outer" 2>/dev/null || { sleep 0.5; continue; }
    break
done
own info --format "$engine: {{.ServerVersion}}, {{.Driver}}" || { tail "$state/log"; echo "$engine did not start." >&2; exit 1; }
own image inspect $debian >/dev/null 2>&1 || docker save $debian | own load --quiet
DOCKER_HOST=unix://$socket "${inside[@]}" "$@"
