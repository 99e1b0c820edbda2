#!/bin/bash
# Starts a single-node cluster, a registry and an S3 server, runs the given command beside them, and takes it all down.
# The cluster has namespaces of its own, with no way out. The command shares its network, and finds its files in $CLUSTER.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$here/../target/cluster
mkdir -p "$work"
work=$(cd "$work" && pwd)
"$here/install.sh" "$work/env"

exec 9>"$work/lock"
flock --nonblock 9 || { echo "The test cluster is running already." >&2; exit 2; }
state=$work/state
rm -rf "$state"
mkdir -p "$state"/{log,registry,docker}
cd "$state"

stop() {
    kill ${registry:-} 2>/dev/null || true
    # With its first process, everything in the cluster ends.
    kill -KILL ${init:-} ${outer:-} 2>/dev/null || true
    wait 2>/dev/null
    for _ in $(seq 50); do
        find /sys/fs/cgroup/runner-test /sys/fs/cgroup/*/runner-test -depth -type d -exec rmdir {} + 2>/dev/null || true
        compgen -G '/sys/fs/cgroup/*/runner-test' >/dev/null || [ -d /sys/fs/cgroup/runner-test ] || break
        sleep 0.2
    done
    find "$state" -mindepth 1 -maxdepth 1 ! -name log -exec rm -rf {} +
}
trap stop EXIT

# The engine pushes to one server and the node pulls from another, at the same address and on the same files.
port=$(perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)->sockport')
password=$(openssl rand -hex 12)
perl -e 'print "tester:", crypt($ARGV[0], q($2b$04$) . "." x 22), "\n"' "$password" >htpasswd
printf '{"auths": {"127.0.0.1:%s": {"auth": "%s"}}}\n' "$port" "$(printf 'tester:%s' "$password" | base64)" >docker/config.json
echo "127.0.0.1:$port" >registry-host
cat >registry.yaml <<END
version: 0.1
storage: {filesystem: {rootdirectory: $state/registry}}
http: {addr: "127.0.0.1:$port"}
auth: {htpasswd: {realm: test, path: $state/htpasswd}}
END
docker-registry serve registry.yaml >log/registry-outside.log 2>&1 9>&- &
registry=$!

mkdir pause
cp /bin/busybox pause/
tar -C pause -c . | docker import --change 'ENTRYPOINT ["/busybox", "sh", "-c", "trap exit TERM INT; /busybox sleep 86400 & wait"]' \
    - runner-pause:1 >/dev/null
docker save runner-pause:1 >pause.tar
docker rmi runner-pause:1 >/dev/null

env -i HOME="$state" PATH="$work/env/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
    unshare --net --mount --uts --pid --fork --kill-child --mount-proc --propagation private \
    tini -- "$here/node.sh" >log/node.log 2>&1 </dev/null 9>&- &
outer=$!
for _ in $(seq 480); do
    [ -e ready ] || ! kill -0 "$outer" 2>/dev/null || { sleep 0.5; continue; }
    break
done
init=$(pgrep -P "$outer" || true)
[ -e ready ] || { cat log/node.log; echo "The cluster did not start; its logs are in $state/log." >&2; exit 1; }

cd "$here/.."
CLUSTER=$state KUBECONFIG=$state/kubeconfig PATH=$work/env/bin:$PATH nsenter --target "$init" --net "$@" 9>&-
