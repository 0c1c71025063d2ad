// Verbs that cause a known number of kernel events, with known values.
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/workloads/native/workload.h"

#define KNOWN_FD 77
#define KNOWN_ADDRESS ((void *)0x200000000)
#define BLOCK_SIZE 65536

static int open_known(const char *path, int flags)
{
	int fd = open(path, flags);
	if (fd < 0 || dup2(fd, KNOWN_FD) < 0)
		err(1, "%s", path);
	close(fd);
	return KNOWN_FD;
}

// Call i is pwrite(77, ..., i % 100 + 1, i).
FRAME void run_writes(long count)
{
	static const char bytes[100];
	int fd = open_known("/dev/null", O_WRONLY);
	for (long i = 0; i < count; i++)
		if (pwrite(fd, bytes, i % sizeof(bytes) + 1, i) < 0)
			err(1, "pwrite");
}

// Touches each page from 0x200000000 on: of the file if there is one, without reading ahead.
FRAME void run_faults(long pages, const char *path)
{
	size_t page_size = getpagesize(), size = pages * page_size;
	int fd = *path ? open_known(path, O_RDONLY) : -1;
	volatile char *memory = mmap(KNOWN_ADDRESS, size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_FIXED | (*path ? 0 : MAP_ANONYMOUS), fd, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(KNOWN_ADDRESS, size, *path ? MADV_RANDOM : MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += page_size)
		memory[offset] = 1;
	munmap(KNOWN_ADDRESS, size);
}

// Writes blocks of 64 KB from the start of a device, past the page cache.
FRAME void run_disk_writes(long count, const char *path)
{
	static _Alignas(4096) char block[BLOCK_SIZE];
	int fd = open_known(path, O_WRONLY | O_DIRECT);
	for (long i = 0; i < count; i++)
		if (pwrite(fd, block, sizeof(block), i * BLOCK_SIZE) < 0)
			err(1, "pwrite");
}

struct user_reg {
	uint32_t size;
	uint8_t enable_bit, enable_size;
	uint16_t flags;
	uint64_t enable_addr, name_args;
	uint32_t write_index;
} __attribute__((packed));

// Registers user_events:workload_order, and writes it with number = i and item = "tea".
FRAME void run_user_events(long count)
{
	static uint32_t enabled;
	static struct user_reg event = { .size = sizeof(event), .enable_size = sizeof(enabled) };
	static int fd;
	if (!fd) {
		event.enable_addr = (uintptr_t)&enabled;
		event.name_args = (uintptr_t) "workload_order u32 number; __rel_loc char[] item";
		fd = open("/sys/kernel/tracing/user_events_data", O_RDWR);
		if (fd < 0 || ioctl(fd, _IOWR('*', 0, struct user_reg *), &event) < 0)
			err(1, "user_events");
	}
	for (long i = 0; i < count; i++) {
		struct {
			uint32_t index, number, location;
			char item[4];
		} record = { event.write_index, i, sizeof(record.item) << 16, "tea" };
		if (write(fd, &record, sizeof(record)) < 0)
			err(1, "write");
	}
}
