# The pool of packaging/agents.yaml, on a cluster of one node.
images
docker save base tend-agent | ctr -n k8s.io images import - >/dev/null
systemctl stop docker.socket docker
mkdir -p /opt/kubernetes /etc/cni/net.d
mount /dev/vdb /opt/kubernetes
export PATH="$PATH:/opt/kubernetes" KUBECONFIG="$PWD/kubeconfig"

# The kubelet refuses loopback as a node's address. This device leads nowhere.
ip link add node type dummy
ip address add 192.0.2.1/24 dev node
ip link set node up

cat >/etc/containerd/config.toml <<'END'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/library/base:latest"
cni.bin_dir = "/usr/lib/cni"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
END
cat >/etc/cni/net.d/pods.conflist <<'END'
{"cniVersion": "1.0.0", "name": "pods", "plugins": [
	{"type": "bridge", "bridge": "pods", "isGateway": true, "ipam": {"type": "host-local", "subnet": "198.51.100.0/24"}}]}
END
systemctl restart containerd

openssl ecparam -genkey -name prime256v1 -noout -out key.pem
openssl req -x509 -key key.pem -subj /CN=guest -addext subjectAltName=DNS:guest,DNS:localhost -out cert.pem
echo 'token,admin,admin,system:masters' >tokens.csv
cat >kubeconfig <<END
{"apiVersion": "v1", "kind": "Config", "current-context": "guest",
	"clusters": [{"name": "guest", "cluster": {"server": "https://localhost:6443", "certificate-authority": "$PWD/cert.pem"}}],
	"users": [{"name": "admin", "user": {"token": "token"}}],
	"contexts": [{"name": "guest", "context": {"cluster": "guest", "user": "admin"}}]}
END
cat >kubelet.json <<END
{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "cgroupDriver": "cgroupfs", "address": "127.0.0.1",
	"authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}}, "authorization": {"mode": "AlwaysAllow"},
	"tlsCertFile": "$PWD/cert.pem", "tlsPrivateKeyFile": "$PWD/key.pem", "makeIPTablesUtilChains": false}
END

service() { systemd-run --quiet --same-dir --unit "check-$(basename "$1")" -p Restart=on-failure -E GOGC=400 "$@"; }
service etcd --data-dir etcd --unsafe-no-fsync --log-level error
service /opt/kubernetes/kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address 192.0.2.1 \
	--tls-cert-file cert.pem --tls-private-key-file key.pem --token-auth-file tokens.csv --service-cluster-ip-range 203.0.113.0/24 \
	--service-account-issuer guest --service-account-key-file key.pem --service-account-signing-key-file key.pem \
	--kubelet-preferred-address-types Hostname --enable-priority-and-fairness=false
eventually curl -fsS --cacert cert.pem -H 'Authorization: Bearer token' https://localhost:6443/readyz
echo "     the API server is up"
service /opt/kubernetes/kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 \
	--controllers statefulset-controller,serviceaccount-controller,node-lifecycle-controller
service /opt/kubernetes/kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0
service /opt/kubernetes/kubelet --kubeconfig kubeconfig --config kubelet.json --node-ip 192.0.2.1

kubectl create namespace agents
kubectl label namespace agents pod-security.kubernetes.io/enforce=restricted
kubectl apply -n agents -f /mnt/packaging/agents.yaml
# curl starts much faster than kubectl does.
ready() {
	eventually gives ".status.readyReplicas == $1" curl -fsS --cacert cert.pem -H 'Authorization: Bearer token' \
		https://localhost:6443/apis/apps/v1/namespaces/agents/statefulsets/agent || { kubectl events -A; return 1; }
}
check "three pods pass their probes, under the restricted Pod Security Standard" ready 3

pool='k8s://agents?selector=app=agent'
for n in 0 1 2; do
	check "a server starts in pod $n through k8s://" prints '^web: ready' tend start --host k8s://agents/agent-$n --name web --ready-port 0 -- httpd -f -p 8080 -h /www
done
check "three pods are listed together" gives 'map(.host) == ["k8s://agents/agent-0", "k8s://agents/agent-1", "k8s://agents/agent-2"]' tend ps --host "$pool" --json
tend ps --host "$pool"
check "a pod that does not exist is named" prints 'cannot reach k8s://agents/nothing: kubectl failed: .*not found' tend ps --host k8s://agents/nothing
address=$(kubectl get -n agents pod agent-0 -o 'jsonpath={.status.podIP}')
check "the pod's second container serves metrics" prints '^tend_processes\{state="running"\} 1$' curl -fsS "http://$address:9464/metrics"

tend events -f --after 0 --host "$pool" >events 2>&1 &
follower=$!
for n in 0 1 2; do eventually grep "agent-$n  web is ready" events; done
kubectl delete -n agents pod agent-1 --wait=false
check "a deleted pod stops its processes, and that is heard" eventually grep 'agent-1  web was stopped (shutdown' events
check "the deleted pod is named" eventually grep 'agent-1 has left' events
tend start --host k8s://agents/agent-2 --name meanwhile -- true
check "the other pods are still followed" eventually grep 'agent-2  meanwhile exited' events
ready 3
tend start --host k8s://agents/agent-1 --name fresh -- true
check "the pod that replaces it is followed" eventually grep 'agent-1  fresh exited' events
kill $follower
wait $follower || true
cat events
check "no event came twice" test -z "$(grep -v '^tend:' events | sort | uniq -d)"
check "no kubectl is left" test -z "$(pgrep kubectl)"

check "one stop reaches every pod that has the name" gives 'map(select(.gone).host) == ["k8s://agents/agent-0", "k8s://agents/agent-2"]' tend stop web --host "$pool" --json
systemctl stop 'check-*'
