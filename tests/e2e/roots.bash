# shellcheck shell=bash
# Runs the static program with the folder ./root as all that it can see. All but needs_static belong inside `isolated`.

needs_static() {
	MAKEFLAGS='' flock "$BUILD" make -s -C "$ROOT" BUILD="$BUILD" "$BUILD/static/rec-trace"
	export STATIC=$BUILD/static/rec-trace
}

# lend FOLDER [PLACE]: makes a folder of the machine appear in the root.
lend() {
	mkdir -p "root${2:-$1}"
	mount --rbind --make-rslave "$1" "root${2:-$1}"
}

# Adds the program, /proc, a /sys without tracefs, and the current folder as /out. Sets REC_TRACE to run it there.
furnish_root() {
	mkdir -p root/{sys,out}
	cp "$STATIC" root
	mount --bind . root/out
	lend /proc
	mount -t sysfs sys root/sys
	mount -t tmpfs hidden root/sys/kernel
	lend /sys/kernel/btf
	printf '#!/bin/sh\nexec unshare --root=root --wd=/out /rec-trace "$@"\n' >in-root
	chmod +x in-root
	export REC_TRACE=$PWD/in-root
}

# record_command_in_root DOTNET_FOLDER DOTNET: records the workload as sudo's caller, which only the root knows.
record_command_in_root() {
	furnish_root
	lend /dev
	lend "$1" /dotnet
	lend "${WORKLOAD_DLL%/*}" /app
	mkdir -p root/etc
	install -d -m 1777 root/tmp
	echo 'alice:x:4242:4242::/home/alice:/bin/sh' >>root/etc/passwd
	SUDO_UID=4242 SUDO_GID=4242 record trace --on-cpu --sampler bpf --clrevents exception \
		-- "/dotnet/$2" /app/workload.dll "split 300" "throw 5"
}
