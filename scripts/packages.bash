# shellcheck shell=bash
# shellcheck disable=SC2034 # The lists are for the scripts that source this file.
# Debian and Ubuntu packages, and how to install the missing ones.
# "a|b" is the first of those that the distribution has. "a:program" is not needed if that program is on the PATH.

LIBRARY_PACKAGES=(libc6-dev libbpf-dev libtracefs-dev libseccomp-dev libtraceevent-dev libelf-dev libdw-dev
	libiberty-dev libxxhash-dev zlib1g-dev liblzma-dev libcapstone-dev libjansson-dev
	'libcurl4-openssl-dev|libcurl4-gnutls-dev' libdebuginfod-dev)
BUILD_PACKAGES=(gcc make pkg-config clang 'bpftool|linux-tools-generic' scdoc "${LIBRARY_PACKAGES[@]}")
TEST_PACKAGES=(libcmocka-dev libclang-rt-dev bats jq g++ musl-tools xz-utils procps strace dpkg-dev git systemd
	python3:python3 nodejs:node rustc:rustc postgresql debuginfod:debuginfod openssl:openssl iproute2 dwz)
CONSUMER_PACKAGES=(lintian chromium:chromium 'firefox-esr|firefox:firefox' golang-go:go default-jdk-headless:javac npm:npm
	podman runc)
LINT_PACKAGES=(valgrind shellcheck clang-format clang-tidy mypy npm:npm)
BENCH_PACKAGES=(python3:python3 valgrind wrk 'linux-perf|linux-tools-generic:perf')
GUEST_PACKAGES=(qemu-system-x86 busybox-static cpio 'linux-source-6.12|linux-source' flex bison bc 'pahole|dwarves'
	libssl-dev)
ARM64_PACKAGES=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross libstdc++6-arm64-cross qemu-system-arm cpio)
MATRIX_PACKAGES=(sudo debootstrap containernetworking-plugins containerd runc busybox-static btrfs-progs)

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		sudo "$@"
	fi
}

is_installed() {
	local names name
	[[ $1 == *:* ]] && command -v "${1#*:}" >/dev/null && return
	IFS='|' read -ra names <<<"${1%:*}"
	for name in "${names[@]}"; do
		[ "$(dpkg-query --show --showformat='${db:Status-Status}' "$name" 2>/dev/null)" = installed ] && return
	done
	return 1
}

# Prints the name to give to apt, and fails if it has none of the alternatives.
installable_name() {
	local names name
	IFS='|' read -ra names <<<"${1%:*}"
	for name in "${names[@]}"; do
		if [[ $(LC_ALL=C apt-cache policy "$name") == *'Candidate: '[0-9]* ]]; then
			echo "$name"
			return
		fi
	done
	echo "This distribution has no package ${1%:*}." >&2
	return 1
}

install_packages() {
	local package name absent=() names=()
	if ! command -v apt-get >/dev/null; then
		echo "There is no apt-get here. Going on as if the equivalents of these were installed: ${*%:*}" >&2
		return
	fi
	for package; do
		is_installed "$package" || absent+=("$package")
	done
	((${#absent[@]})) || return 0

	# One unreachable source fails the update, although the others may have everything.
	as_root apt-get update -qq || true
	for package in "${absent[@]}"; do
		name=$(installable_name "$package") || return
		names+=("$name")
	done
	echo "Installing ${names[*]}" >&2
	# The tests start servers of their own. Without this, PostgreSQL's package would create one and keep it running.
	local status=0 no_cluster=/etc/postgresql-common/createcluster.d/rec-trace.conf
	[[ " ${names[*]} " != *' postgresql '* ]] ||
		echo 'create_main_cluster = false' | as_root install -D --mode=644 /dev/stdin "$no_cluster"
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${names[@]}" >/dev/null ||
		status=$?
	as_root rm -f "$no_cluster"
	return "$status"
}
