// Leaks known amounts of memory, in every way. See "Workloads" in docs/testing.md.
#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/commands.h"

#define FRAME __attribute__((noinline))
#define MB ((size_t)1 << 20)
#define PAGE ((size_t)4096)
#define GARBAGE_FACTOR 50
#define URETPROBE_SYSTEM_CALL 335
#define FILTER_MODE 2

static void *volatile sink;

static char *map(size_t size, int protection, int flags)
{
	char *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
	if (start == MAP_FAILED)
		err(1, "mmap");
	return start;
}

// Each of these leaks that many bytes. Its pages stay untouched.
#define LEAK(name, block_size, ...)                         \
	static FRAME void leak_by_##name(size_t total)      \
	{                                                   \
		const size_t size = (block_size);           \
		for (size_t i = 0; i < total / size; i++) { \
			void *block = NULL;                 \
			__VA_ARGS__;                        \
			sink = block;                       \
		}                                           \
	}

LEAK(malloc, 200, block = malloc(size))
LEAK(large_malloc, MB / 4, block = malloc(size))
LEAK(calloc, 3000, block = calloc(size / 100, 100))
LEAK(new_realloc, 2000, block = realloc(sink = NULL, size))
LEAK(realloc, MB / 4, for (size_t part = 64; part <= size; part *= 4) block = realloc(block, part))
LEAK(memalign, 5000, block = memalign(i % 2 ? 8 : 256, size))
LEAK(aligned_alloc, 2048, block = aligned_alloc(64, size))
LEAK(posix_memalign, 7000, if (posix_memalign(&block, i % 2 ? 8 : 256, size)) abort())
LEAK(valloc, 3 * PAGE, block = valloc(size))
LEAK(mmap, 16 * PAGE, block = map(size, PROT_READ | PROT_WRITE, 0))
LEAK(trimmed_mmap, 16 * PAGE, block = map(4 * size, PROT_READ | PROT_WRITE, 0), munmap(block, size),
     munmap((char *)block + 2 * size, 2 * size))
LEAK(mremap, 16 * PAGE, block = mremap(map(PAGE, PROT_READ | PROT_WRITE, 0), PAGE, size, MREMAP_MAYMOVE))

static FRAME void leak_in_every_way(size_t total)
{
	static void (*const ways[])(size_t) = { leak_by_malloc,	       leak_by_large_malloc,   leak_by_calloc,
						leak_by_new_realloc,   leak_by_realloc,	       leak_by_memalign,
						leak_by_aligned_alloc, leak_by_posix_memalign, leak_by_valloc,
						leak_by_mmap,	       leak_by_trimmed_mmap,   leak_by_mremap };
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
		ways[i](total);
}

static FRAME void make_garbage(size_t size)
{
	free(sink = malloc(size));
}

static FRAME void leak_among_garbage(size_t total)
{
	for (size_t i = 0; i < total / PAGE; i++) {
		for (int j = 0; j < GARBAGE_FACTOR; j++)
			make_garbage(PAGE);
		sink = malloc(PAGE);
	}
}

static void *free_and_stay(void *block)
{
	free(block);
	for (;;)
		pause();
	return NULL;
}

static void *free_and_end(void *block)
{
	free(block);
	return NULL;
}

// None of this is a leak of that many bytes.
static FRAME void leak_nothing(size_t size)
{
	pthread_t thread;
	pthread_create(&thread, NULL, free_and_stay, NULL);
	pthread_create(&thread, NULL, free_and_end, malloc(size));
	pthread_join(thread, NULL);
	mprotect(map(size, PROT_NONE, 0), size, PROT_READ | PROT_WRITE);
	map(size, PROT_READ | PROT_WRITE, MAP_NORESERVE);
	map(size, PROT_READ | PROT_WRITE, MAP_STACK);
	sink = malloc((size_t)1 << 39);
	free(sink);
	if (!posix_memalign((void **)&sink, 3, size))
		errx(1, "posix_memalign took an alignment of 3");

	char *first = map(2 * size, PROT_READ | PROT_WRITE, 0);
	munmap(first + size / 2, size);
	munmap(first, 2 * size);
	int fd = memfd_create("file", 0);
	if (ftruncate(fd, size) < 0)
		err(1, "ftruncate");
	sink = mremap(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), PAGE, size, MREMAP_MAYMOVE);
}

// As a container's profile does to a system call that it does not know.
static void confine(void)
{
	// musl-gcc has no kernel headers. Load the number; if it is that one, return ENOSYS; else allow it.
	struct {
		uint16_t code;
		uint8_t if_true, if_false;
		uint32_t value;
	} code[] = { { 0x20, 0, 0, 0 },
		     { 0x15, 0, 1, URETPROBE_SYSTEM_CALL },
		     { 0x06, 0, 0, 0x50000 | ENOSYS },
		     { 0x06, 0, 0, 0x7fff0000 } };
	struct {
		uint16_t count;
		void *code;
	} filter = { sizeof(code) / sizeof(*code), code };
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_SECCOMP, FILTER_MODE, &filter) < 0)
		err(1, "prctl");
}

static double cpu_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

FRAME void answer(char *command)
{
	const char *verb = strsep(&command, " \n"), *word = strsep(&command, " \n") ?: "";
	size_t count = strtoul(word, NULL, 10);
	double start_ms = cpu_ms();
	if (!strcmp(verb, "every-way"))
		leak_in_every_way(count * MB);
	else if (!strcmp(verb, "among-garbage"))
		leak_among_garbage(count * MB);
	else if (!strcmp(verb, "nothing"))
		leak_nothing(count * MB);
	else if (!strcmp(verb, "pairs"))
		while (count--)
			make_garbage(64);
	else if (!strcmp(verb, "confine"))
		confine();
	else if (!strcmp(verb, "exec"))
		err(execl(word, word, NULL), "%s", word);
	else
		errx(2, "unknown verb %s", verb);
	printf("{\"pid\":%d,\"cpuMs\":%.3f}\n", getpid(), cpu_ms() - start_ms);
	fflush(stdout);
}
