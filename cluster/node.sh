#!/bin/bash
# The inside of the test cluster. run.sh starts it in new namespaces, in the folder for its state.
set -euo pipefail
state=$PWD
node=10.99.0.1
# With no kube-proxy, the API server listens at the address of its own service.
api=10.96.0.1
export KUBECONFIG=$state/kubeconfig

hostname node
ip link set lo up
ip link add node0 type bridge
ip address add $node/24 dev node0
ip address add $api/32 dev node0
ip link set node0 up
ip route add default dev node0

# Nothing that the daemons write may reach the host.
mkdir -p private/{run,var/lib,var/log,opt,etc,etc-work,sysctl} cni plugins s3 volume
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$state/private/etc,workdir=$state/private/etc-work" /etc
for folder in run var/lib var/log opt; do mount --bind private/$folder /$folder; done
mount --make-rshared /
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_max{keys,bytes}; do
    cat /proc/sys/$setting >"private/sysctl/${setting//\//-}"
    mount --bind "private/sysctl/${setting//\//-}" /proc/sys/$setting
done
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
    mkdir -p /sys/fs/cgroup/runner-test
else
    for controller in /sys/fs/cgroup/*/; do mkdir -p "$controller/runner-test"; done
    for file in cpus mems; do cat /sys/fs/cgroup/cpuset/cpuset.$file >/sys/fs/cgroup/cpuset/runner-test/cpuset.$file; done
fi

openssl req -x509 -newkey rsa:2048 -nodes -days 7 -keyout ca.key -out ca.crt -subj /CN=test-ca 2>/dev/null
openssl req -x509 -newkey rsa:2048 -nodes -days 7 -keyout tls.key -out tls.crt -subj /CN=test -CA ca.crt -CAkey ca.key \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:$node,IP:$api 2>/dev/null
openssl genrsa -out accounts.key 2048 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
cat >kubeconfig <<END
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://$node", certificate-authority: $state/ca.crt}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
current-context: test
END
cat >containerd.toml <<END
version = 2
root = "$state/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "runner-pause:1"
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$state/cni"}
END
# This plugin ignores NetworkPolicy. It routes between pods, so a test can stand in for one that does not.
echo '{"cniVersion": "1.0.0", "name": "test", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/16", "routes": [{"dst": "0.0.0.0/0"}]}}]}' >cni/test.conflist
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: false}, webhook: {enabled: false}, x509: {clientCAFile: $state/ca.crt}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupRoot: /runner-test
failSwapOn: false
oomScoreAdj: 0
resolvConf: ""
volumePluginDir: $state/plugins
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
END
secret=$(openssl rand -hex 16)
printf '%s\n' "AWS_ENDPOINT=http://$node:8333" AWS_ALLOW_HTTP=true AWS_ACCESS_KEY_ID=tester "AWS_SECRET_ACCESS_KEY=$secret" >s3.env
echo '{"identities": [{"name": "tester", "actions": ["Admin"], "credentials": [{"accessKey": "tester", "secretKey": "'"$secret"'"}]}]}' >s3.json

start() { "$@" >"log/$1.log" 2>&1 & }
await() { until "$@" >/dev/null 2>&1; do sleep 0.5; done; }
start etcd --data-dir etcd
start containerd --config containerd.toml
start docker-registry serve registry.yaml
start weed server -dir s3 -ip $node -s3 -s3.config s3.json -master.volumeSizeLimitMB 256 -volume.max 32 -master.telemetry=false
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $node --secure-port 443 \
    --service-cluster-ip-range 10.96.0.0/24 --tls-cert-file tls.crt --tls-private-key-file tls.key \
    --token-auth-file tokens.csv --authorization-mode RBAC --service-account-issuer https://test.example \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --kubelet-client-certificate tls.crt --kubelet-client-key tls.key --kubelet-preferred-address-types InternalIP
await ctr version
ctr --namespace k8s.io images import pause.tar
await kubectl get --raw /readyz
start kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --service-account-private-key-file accounts.key \
    --root-ca-file ca.crt --flex-volume-plugin-dir "$state/plugins"
start kube-scheduler --kubeconfig kubeconfig --leader-elect=false
start kubelet --kubeconfig kubeconfig --config kubelet.yaml --node-ip $node
await kubectl wait node/node --for condition=Ready --timeout 2s
await kubectl get serviceaccount default
await curl --silent $node:8333
echo 's3.bucket.create -name results' | weed shell -master $node:9333
touch ready
wait
