# shellcheck shell=bash
# Files on overlayfs that are mapped during the recording.
# shellcheck source=tests/guest/emulation.bash
. "$ROOT/tests/guest/emulation.bash"

OPTIONS=(--profile cpu-sampling --jit-symbols none)
trap 'echo 2 >/proc/sys/kernel/perf_event_paranoid' EXIT
# Most of an emulated workload's time is in the kernel, which this lets its own user see.
echo 1 >/proc/sys/kernel/perf_event_paranoid

has_whole_stacks() {
	tell app "chain 100"
	tr -d '\0' <replaced.nettrace | grep -a run_chain >/dev/null
}

# Two file systems, which number their inodes alike.
mkdir /tmp/{image,layers,root,volume}
mount -t tmpfs image /tmp/image
mount -t tmpfs layers /tmp/layers
mkdir /tmp/layers/{root,volume}-{upper,work}
cp "$NATIVE" "$WORKLOADS"/lib{first,second}.so /tmp/image
ldd "$NATIVE" | grep -o '/\S*' | xargs cp --parents --dereference --target-directory /tmp/image
for name in root volume; do
	mount -t overlay -o lowerdir=/tmp/image,upperdir=/tmp/layers/$name-upper,workdir=/tmp/layers/$name-work overlay /tmp/$name
done

# A container's root, with a file that was written after the start.
cp "$WORKLOADS/libsecond.so" /tmp/root/written.so
record root "${OPTIONS[@]}" -- unshare --mount --root /tmp/root /native "chain 600" "plugin 600 /written.so"

# This user may not follow map_files, and so needs the path.
start_app app "${UNPRIVILEGED[@]}" "$NATIVE"
start_unprivileged_recorder volume "${OPTIONS[@]}" --pid "${APP_PID[app]}"
tell app "plugin 600 /tmp/volume/libfirst.so"
stop_recorder

# By the time that the recorder looks, another file has the path. On overlayfs, that keeps the inode number too.
umount /tmp/root
start_recorder replaced "${OPTIONS[@]}" --pid "${APP_PID[app]}"
wait_until has_whole_stacks
kill -STOP "$RECORDER_PID"
tell app "plugin 600 /tmp/volume/libsecond.so"
cat "$WORKLOADS/libfirst.so" >/tmp/volume/libsecond.so
kill -CONT "$RECORDER_PID"
stop_recorder
