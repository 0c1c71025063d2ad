#!/usr/bin/env bats
# The program of `make static` in a Debian that has only its essential packages, and another glibc than the build's.

load ../e2e/harness
load ../e2e/roots
load ../e2e/runtime_cell

@test "in a bare Debian 13, it records a .NET command" {
	needs_recording
	needs debootstrap
	needs_dotnet 8
	needs_static
	(restore_proxies && debootstrap --foreign --variant=minbase trixie root >debootstrap.log)
	[ ! -L root/proc ] || rm root/proc # In a container, debootstrap links it to the machine's.
	[ ! -e root/usr/lib/x86_64-linux-gnu/libelf.so.1 ]
	# conda-forge's runtime brings its own C++ library.
	isolated record_command_in_root "${DOTNET%/lib/*}" lib/dotnet/dotnet
	REC_TRACE=$STATIC assert_whole_recording
}
