// usage: sessionless PID LIBC
// Probes a process's allocator as rec-trace does before Linux 6.13, and drops the samples. Prints "ready", and ends
// with its standard input.
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "linux/bpf_native.h"

#define RING_SIZE (4 << 20)
#define ROUND_MS 20

static void drop(void *context, const struct bpf_record_header *record)
{
	(void)context, (void)record;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: sessionless PID LIBC");
	struct error err = { 0 };
	struct cpu_list cpus = { 0 };
	struct bpf_programs *programs = NULL;
	struct bpf_native *native = NULL;
	struct uprobes uprobes = { 0 };
	int wake_fd = epoll_create1(0);
	if (cpu_list_read_online(&cpus, &err) < 0 ||
	    bpf_programs_create(&(struct bpf_settings){ .wake_fd = wake_fd }, &programs, &err) < 0 ||
	    bpf_native_create(
		    &(struct bpf_native_settings){ programs, &cpus, RING_SIZE, NATIVE_TABLE_SIZE, false, wake_fd },
		    &native, &err) < 0 ||
	    bpf_native_attach(&uprobes, bpf_native_program(native), strtol(argv[1], NULL, 10), open(argv[2], O_RDONLY),
			      &err) < 0)
		errx(1, "cannot probe: %s", err.cause);
	bpf_native_enable(native, true);
	puts("ready");
	fflush(stdout);
	while (poll(&(struct pollfd){ STDIN_FILENO, .events = POLLIN }, 1, ROUND_MS) == 0)
		bpf_native_drain(native, UINT64_MAX, drop, NULL);
	return 0;
}
