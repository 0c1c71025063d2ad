// A program that does what the kernel makes hard to record. It answers each command with pid, cpuMs and wallMs.
#include <err.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/commands.h"
#include "tests/workloads/native/workload.h"

#define PAGE 4096L
#define STACK_SIZE (1 << 20)
#define MAP_VALUE_SIZE (1 << 20)
#define MERGED_BLOCKS 4

static char *shared_stack;
static _Alignas(PAGE) char block[PAGE];

static long now_ms(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// A shared page keeps its contents when it is unmapped, as a swapped one does. The stack's top two pages hold this
// function's return address and the thread's own data, and nothing here touches those.
static FRAME void below_absent_pages(long ms)
{
	volatile char padding[PAGE + PAGE / 4];
	padding[0] = 0;
	long end_ms = now_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
	while (now_ms(CLOCK_THREAD_CPUTIME_ID) < end_ms + padding[0]) {
		madvise(shared_stack + STACK_SIZE - 2 * PAGE, 2 * PAGE, MADV_DONTNEED);
		for (register int i = 0; i < 1000000; i++)
			__asm__ volatile("");
	}
}

static FRAME void *on_shared_stack(void *ms)
{
	below_absent_pages(*(long *)ms);
	return NULL;
}

static void run_absent_pages(long ms)
{
	shared_stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_t thread;
	if (shared_stack == MAP_FAILED || pthread_attr_init(&attributes) ||
	    pthread_attr_setstack(&attributes, shared_stack, STACK_SIZE) ||
	    pthread_create(&thread, &attributes, on_shared_stack, &ms) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

static int call_bpf(int command, union bpf_attr *attr)
{
	int result = syscall(SYS_bpf, command, attr, sizeof(*attr));
	if (result < 0)
		err(1, "bpf");
	return result;
}

// The kernel runs no BPF sampler while a system call changes a map.
static FRAME void run_map_updates(long ms)
{
	static char value[MAP_VALUE_SIZE];
	static union bpf_attr create = {
		.map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = MAP_VALUE_SIZE, .max_entries = 1
	};
	static union bpf_attr update;
	static const uint32_t key;
	update.map_fd = call_bpf(BPF_MAP_CREATE, &create);
	update.key = (uintptr_t)&key;
	update.value = (uintptr_t)value;
	for (long end_ms = now_ms(CLOCK_THREAD_CPUTIME_ID) + ms; now_ms(CLOCK_THREAD_CPUTIME_ID) < end_ms;)
		call_bpf(BPF_MAP_UPDATE_ELEM, &update);
	close(update.map_fd);
}

// Attaches a BPF program that returns `result`, as a monitoring tool would. With 0 it hides the tracepoint from every
// perf reader of the machine for as long as this process lives, so use it only in the guest.
static void attach_program(long tracepoint_id, int result)
{
	struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = result },
				   { .code = BPF_JMP | BPF_EXIT } };
	static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_TRACEPOINT, .insn_cnt = 2 };
	load.insns = (uintptr_t)code;
	load.license = (uintptr_t) "Dual MIT/GPL";
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT, .config = tracepoint_id };
	int fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, call_bpf(BPF_PROG_LOAD, &load)) < 0)
		err(1, "cannot attach to tracepoint %ld", tracepoint_id);
}

// Sends datagrams to a socket of its own on the loopback interface, which nothing reads.
static void run_packets(long ms)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0)
		err(1, "cannot open a socket");
	for (long end_ms = now_ms(CLOCK_THREAD_CPUTIME_ID) + ms; now_ms(CLOCK_THREAD_CPUTIME_ID) < end_ms;)
		sendto(fd, block, 1, 0, (struct sockaddr *)&address, size);
	close(fd);
}

static int open_device(const char *path, int flags)
{
	int fd = open(path, O_WRONLY | O_DIRECT | flags);
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

// Each write is followed by fdatasync, or has O_DSYNC.
static FRAME void run_synced_writes(long count, const char *path, int flags)
{
	int fd = open_device(path, flags);
	for (long i = 0; i < count; i++)
		if (pwrite(fd, block, PAGE, i * PAGE) < 0 || (!flags && fdatasync(fd) < 0))
			err(1, "cannot write to %s", path);
	close(fd);
}

// Submits runs of four blocks, the last block first, so that the kernel merges each at the front of a request.
static FRAME void run_backward_writes(long count, const char *path)
{
	int fd = open_device(path, 0);
	aio_context_t context = 0;
	if (syscall(SYS_io_setup, MERGED_BLOCKS, &context) < 0)
		err(1, "io_setup");
	for (long i = 1; i <= count; i++) {
		struct iocb writes[MERGED_BLOCKS], *list[MERGED_BLOCKS];
		struct io_event results[MERGED_BLOCKS];
		for (long w = 0; w < MERGED_BLOCKS; w++) {
			writes[w] = (struct iocb){ .aio_lio_opcode = IOCB_CMD_PWRITE,
						   .aio_fildes = fd,
						   .aio_buf = (uintptr_t)block,
						   .aio_nbytes = PAGE,
						   .aio_offset = (i * MERGED_BLOCKS - 1 - w) * PAGE };
			list[w] = &writes[w];
		}
		if (syscall(SYS_io_submit, context, MERGED_BLOCKS, list) != MERGED_BLOCKS ||
		    syscall(SYS_io_getevents, context, MERGED_BLOCKS, MERGED_BLOCKS, results, NULL) != MERGED_BLOCKS)
			err(1, "cannot write to %s", path);
	}
	syscall(SYS_io_destroy, context);
	close(fd);
}

static FRAME void run(const char *verb, long number, const char *rest)
{
	if (!strcmp(verb, "absent-pages"))
		run_absent_pages(number);
	else if (!strcmp(verb, "map-updates"))
		run_map_updates(number);
	else if (!strcmp(verb, "hide") || !strcmp(verb, "watch"))
		attach_program(number, !strcmp(verb, "watch"));
	else if (!strcmp(verb, "packets"))
		run_packets(number);
	else if (!strcmp(verb, "fsync-writes"))
		run_synced_writes(number, rest, 0);
	else if (!strcmp(verb, "dsync-writes"))
		run_synced_writes(number, rest, O_DSYNC);
	else if (!strcmp(verb, "backward-writes"))
		run_backward_writes(number, rest);
	else
		errx(2, "unknown verb %s", verb);
}

FRAME void answer(char *command)
{
	const char *verb = strsep(&command, " \n");
	const char *number = strsep(&command, " \n");
	const char *rest = strsep(&command, "\n");
	long cpu_ms = now_ms(CLOCK_PROCESS_CPUTIME_ID), wall_ms = now_ms(CLOCK_MONOTONIC);
	run(verb, number ? strtol(number, NULL, 10) : 0, rest ? rest : "");
	printf("{\"pid\":%d,\"cpuMs\":%ld,\"wallMs\":%ld}\n", getpid(), now_ms(CLOCK_PROCESS_CPUTIME_ID) - cpu_ms,
	       now_ms(CLOCK_MONOTONIC) - wall_ms);
	fflush(stdout);
}
