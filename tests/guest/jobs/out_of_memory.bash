# shellcheck shell=bash
# A cgroup's limit kills an application whose files lie in a mount that ends with it.
# shellcheck source=tests/guest/emulation.bash
. "$ROOT/tests/guest/emulation.bash"
group=/sys/fs/cgroup/limited
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir $group private
echo 150M >$group/memory.max

# shellcheck disable=SC2016 # The inner shell expands these.
start_app app unshare --mount sh -c 'echo $$ >$0/cgroup.procs && mount -t tmpfs private private &&
	cp "$WORKLOADS"/dotnet/* private && exec "$DOTNET" private/workload.dll' $group
start_recorder trace --pid "${APP_PID[app]}"
wait_for_runtime
send app "exhaust 1000 1000"
wait_for_recorder
cp $group/memory.events .
