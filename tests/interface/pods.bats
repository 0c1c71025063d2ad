#!/usr/bin/env bats
# The scope --pod, and the names of pods in each kind of output.

load frozen

setup() {
	enter_fixtures
	xz --decompress --stdout "$ROOT/tests/fixtures/pod.nettrace.xz" >pod.nettrace
}

@test "pods" {
	assert_transcript pods <<-'EOF'
		rec-trace report pod.nettrace --pod 'shop/api-*' -n 1
		rec-trace report pod.nettrace --pod 'shop/*/app' --json | jq -c '.scope, .processes[0]'
		rec-trace info pod.nettrace --pod 'api-*' --json | jq -c '.processes[0] | [.namespace, .pod, .container]'
		rec-trace processes pod.nettrace -n 2
		rec-trace events pod.nettrace --pod '*/*' --event Exception/Start --limit 1
		rec-trace events pod.nettrace --event Exception/Start --limit 1 --json | jq -c 'del(.fields)'
		rec-trace events pod.nettrace --all --event RecTrace/Pod --limit 1
		rec-trace convert pod.nettrace --pod 'shop/*' --root Split.Light -f folded -o - | sed -n 1p
		rec-trace report pod.nettrace --pod shop/api
		rec-trace report pod.nettrace --pod 'shop/*/proxy'
		rec-trace report pod.nettrace --pod 'shop/*' --process kubelet
	EOF
}
