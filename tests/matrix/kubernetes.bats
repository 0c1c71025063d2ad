#!/usr/bin/env bats
# The image, the DaemonSet and the recipes of docs/kubernetes.md, on a real cluster of one node.

load ../e2e/harness
load cluster

export MANIFESTS=$ROOT/packaging/kubernetes PATIENCE_S=60

start_store() {
	local key secret
	key=$(openssl rand -hex 8) secret=$(openssl rand -hex 16)
	mkdir -p store/traces
	export RCLONE_CONFIG=/dev/null
	rclone serve s3 store --addr "$NODE_ADDRESS:9000" --auth-key "$key,$secret" &>store.log &
	cat >store.env <<-END
		DESTINATION=store:traces
		RCLONE_CONFIG_STORE_TYPE=s3
		RCLONE_CONFIG_STORE_PROVIDER=Rclone
		RCLONE_CONFIG_STORE_ENDPOINT=http://$NODE_ADDRESS:9000
		RCLONE_CONFIG_STORE_ACCESS_KEY_ID=$key
		RCLONE_CONFIG_STORE_SECRET_ACCESS_KEY=$secret
		RCLONE_CONFIG_STORE_ENV_AUTH=false
		AWS_EC2_METADATA_DISABLED=true
	END
}

ours() {
	kubectl --namespace rec-trace "$@"
}

has_one_pod() {
	(($(kubectl -n shop get pods -l app=api -o name | wc -l) == 1))
}

has_worked() {
	(($(kubectl -n shop logs "$1" -c app | wc -l) >= 20))
}

# Prints the name of the Deployment's pod, once it is the only one.
shop_pod() {
	kubectl -n shop rollout status deployment/api --timeout=2m >&2
	eventually has_one_pod
	kubectl -n shop get pods -l app=api -o jsonpath='{.items[0].metadata.name}'
}

is_recording() {
	[[ $(ours logs daemonset/rec-trace) == *'Recording started'* ]]
}

has_shipped() {
	compgen -G "store/traces/$1"
}

debug_pod() {
	kubectl -n shop debug "$1" --target=app --container=rec-trace --image="$IMAGE" --profile=general \
		--custom="$MANIFESTS/debug.json" -- sleep 3600
	eventually kubectl -n shop exec "$1" -c rec-trace -- rec-trace --version
	kubectl -n shop exec "$1" -c rec-trace -- rec-trace -n workload --profile triage --duration 4 -o - >pod.nettrace 2>pod.log
}

debug_node() {
	local debugger
	kubectl debug node/node-1 --image="$IMAGE" --profile=general --custom="$MANIFESTS/debug.json" -- sleep 3600
	debugger=$(kubectl get pods -o jsonpath='{.items[0].metadata.name}')
	kubectl wait --for condition=Ready "pod/$debugger" --timeout=2m
	kubectl exec "$debugger" -- rec-trace --pod "shop/$1/app" --duration 4 -o /tmp/node.nettrace 2>node.log
	kubectl cp "$debugger:/tmp/node.nettrace" node.nettrace
	kubectl exec "$debugger" -- rec-trace heap --pod "shop/$1" -o /tmp --json >heap.json
	kubectl delete pod "$debugger" --grace-period=1 --wait=false
}

# probe_with NAME EDIT: runs probe in a copy of the DaemonSet's pod, which a jq filter has changed.
probe_with() {
	ours get daemonset rec-trace -o json | jq "{ apiVersion: \"v1\", kind: \"Pod\", metadata: { name: \"$1\" },
		spec: (.spec.template.spec | .restartPolicy = \"Never\" | .containers[0].args = [\"probe\", \"--json\"] | $2) }" |
		ours apply -f -
	ours wait --for jsonpath='{.status.phase}=Succeeded' "pod/$1" --timeout=2m
	ours logs "$1" >"$1.json"
}

take_each_privilege_away() {
	local capability
	probe_with whole .
	probe_with more '.containers[0].securityContext.capabilities.add += ["IPC_LOCK"] |
		.volumes += [{ name: "tracing", hostPath: { path: "/sys/kernel/tracing" } }] |
		.containers[0].volumeMounts += [{ name: "tracing", mountPath: "/sys/kernel/tracing" }]'
	probe_with no-host-pid '.hostPID = false'
	probe_with no-root '.containers[0].securityContext.runAsUser = 1654'
	probe_with no-logs '.containers[0].volumeMounts |= map(select(.name == "traces"))'
	for capability in $(ours get daemonset rec-trace -o jsonpath='{..capabilities.add[*]}'); do
		probe_with "no-$(tr A-Z_ a-z- <<<"$capability")" ".containers[0].securityContext.capabilities.add -= [\"$capability\"]"
	done
}

spend_a_shift() {
	import_shop
	import_image image.tar
	start_store
	kubectl apply -f "$MANIFESTS/daemonset.yaml"
	ours create secret generic rec-trace-upload --from-env-file store.env
	ours patch daemonset rec-trace --type=json --patch-file "$MANIFESTS/upload.yaml"
	ours rollout status daemonset/rec-trace --timeout=3m
	eventually is_recording

	kubectl apply -f "$ROOT/tests/matrix/shop.yaml"
	cat >fixed.yaml <<-'END'
		{ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "fixed", "namespace": "shop" }, "spec": { "containers": [
		  { "name": "worker", "image": "localhost/shop:1", "command": ["/app/native", "deep 1000 3"] }], "restartPolicy": "Never" } }
	END
	mv fixed.yaml static-pods
	shop_pod >first-pod
	debug_node "$(<first-pod)"
	debug_pod "$(<first-pod)"
	take_each_privilege_away
	eventually has_shipped '*_000001.nettrace'
	kubectl -n shop rollout restart deployment/api
	shop_pod >second-pod
	eventually has_worked "$(<second-pod)"
	ours get pods -l app.kubernetes.io/name=rec-trace -o json >recorder.json
	ours logs daemonset/rec-trace --follow >recorder.log &
	ours delete daemonset rec-trace --cascade=foreground --timeout=2m
	# shellcheck disable=SC2046 # One word for each setting.
	env $(<store.env) rclone copy store:traces fetched
	ls /var/lib/rec-trace >left
}

machine_settings() {
	sysctl vm.overcommit_memory vm.panic_on_oom kernel.panic kernel.panic_on_oops kernel.keys net.ipv4.ip_forward
}

setup_file() {
	needs_cluster
	needs_workloads native
	needs_dotnet
	cd "$BATS_FILE_TMPDIR" || return
	MAKEFLAGS='' flock "$BUILD" make -s -C "$ROOT" BUILD="$BUILD" image IMAGE_FILE="$PWD/image.tar" IMAGE_PROGRAMS="$(command -v rclone)"
	IMAGE=$(sed -n 's/^ *image: //p' "$MANIFESTS/daemonset.yaml")
	export IMAGE
	machine_settings >settings-before
	in_cluster spend_a_shift >shift.log 2>&1 || fail "$(tail -n 30 shift.log)"
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "the DaemonSet ships every file, the last one too, and never restarts" {
	assert_json '.items | length == 1 and .[0].status.containerStatuses[0].restartCount == 0' <recorder.json
	compgen -G 'fetched/pods_node-1_*_000002.nettrace'
	[ ! -s left ]
	local file
	for file in fetched/*.nettrace; do
		view stats "${file%.nettrace}" | assert_json .ordered
	done
}

@test "the shipped files are read as one, with both pods of the Deployment and their named .NET stacks" {
	local pod
	for pod in "$(<first-pod)" "$(<second-pod)"; do
		"$REC_TRACE" report fetched --pod "shop/$pod/app" --root Split.Run --json |
			assert_json ".samples >= 20 and (.processes | all(.name == \"dotnet\" and .pod == \"$pod\"))"
		"$REC_TRACE" events fetched --pod "shop/$pod" --event Exception/Start --json |
			assert_json 'length >= 3 and all(.namespace == "shop" and .container == "app")' --slurp
	done
	"$REC_TRACE" report fetched --pod 'shop/api-*/side-car' --root run_chain --json | assert_json '.scope.pods | length == 2'
	"$REC_TRACE" report fetched --pod 'shop/api-*/app' --lines --json | assert_json '.byLine[0].file | endswith(".cs")'
	"$REC_TRACE" report fetched --pod shop/fixed-node-1/worker --root run_deep --json | assert_json '.samples >= 20'
	"$REC_TRACE" convert fetched --pod 'shop/api-*' --format pprof -o - | python3 "$ROOT/tests/interface/decode_pprof.py" >pprof.txt
	assert_holds pprof.txt "namespace=shop pod=$(<second-pod) container=app .*Split\\.Heavy"
}

@test "kubectl debug records a pod from inside, and from its node" {
	local trace
	for trace in pod node; do
		assert_share 99 $trace 'Split\.Heavy' 'Program\.Main'
		assert_no_samples $trace '!run_chain'
	done
	"$REC_TRACE" info node.nettrace --json | assert_json ".scope.pods | map(.pod, .container) == [\"$(<first-pod)\", \"app\"]"
	assert_json '.complete and .count > 0 and .container == "app"' <heap.json
	"$REC_TRACE" diagnose pod.nettrace --json | assert_json '.notChecked | map(.kind) | index("lock") == null'
}

@test "each privilege of the DaemonSet is needed, and probe says so in the manifest's words" {
	local usual='[.checks | .machine, .bpf, .kernelNames, .otherUsers, .pods | .available] | all'
	local reached='.runtimes | length == 1 and .[0].obstacle == null'
	assert_json "($usual) and ($reached)" <whole.json
	assert_json '.checks | .tracepoints.available and .buffers.available' <more.json
	assert_json '[.checks | .machine, .ownProcesses] | all(.remedy | startswith("Add PERFMON to"))' <no-perfmon.json
	assert_json '.checks.bpf.remedy | startswith("Add BPF to")' <no-bpf.json
	assert_json '.checks.kernelNames.remedy | startswith("Add SYSLOG to")' <no-syslog.json
	assert_json "(($reached) | not) and (.checks.otherUsers.remedy | startswith(\"Add SYS_PTRACE to\"))" <no-sys-ptrace.json
	assert_json "(($reached) | not) and (.checks.otherUsers.remedy | startswith(\"Add DAC_OVERRIDE to\"))" <no-dac-override.json
	assert_json '.runtimes == [] and (.checks.pods.remedy | contains("hostPID"))' <no-host-pid.json
	assert_json '.checks.machine.remedy | startswith("Set runAsUser: 0")' <no-root.json
	assert_json '.checks.pods.remedy | contains("hostPath")' <no-logs.json
}

@test "the cluster leaves the machine's settings as they were" {
	machine_settings | diff settings-before -
}
