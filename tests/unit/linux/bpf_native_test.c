// The probes on a child's allocator, with and without sessions, and a table made small. It needs root.
#include "linux/bpf_native.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "tests/unit/unit.h"

#define BLOCK_SIZE ((size_t)1 << 20) // Each is sampled.
#define BLOCK_COUNT 12

struct block_counts {
	uint64_t allocated, freed, weight;
	struct native_losses lost;
	bool has_room_after_sweep;
};

// The C library's own functions, not the sanitizer's. A third of the blocks are freed at once.
static void *allocate(void *library)
{
	void *(*resize)(void *, size_t) = dlsym(library, "realloc");
	void (*release)(void *) = dlsym(library, "free");
	for (int i = 0; i < BLOCK_COUNT; i++) {
		void *block = resize(NULL, BLOCK_SIZE); // It passes the call on to malloc.
		if (i < BLOCK_COUNT / 3)
			release(block);
	}
	return NULL;
}

static void count_record(void *context, const struct bpf_record_header *header)
{
	struct block_counts *counts = context;
	const struct native_block_record *block = (const struct native_block_record *)header;
	if (header->type == RECORD_NATIVE_BLOCK && block->size == BLOCK_SIZE) {
		counts->allocated++;
		counts->weight += block->weight;
	}
	counts->freed += header->type == RECORD_NATIVE_FREED &&
			 ((const struct native_change_record *)header)->size == BLOCK_SIZE;
}

static struct block_counts record_child(bool as_sessions, size_t table_size)
{
	if (geteuid() != 0 || (as_sessions && !uprobes_have_sessions()))
		skip();
	struct error err;
	struct bpf_programs *programs = NULL;
	struct bpf_native *native = NULL;
	CLEANUP(cpu_list_free) struct cpu_list cpus = { 0 };
	CLEANUP(closep) int wake_fd = epoll_create1(0);
	assert_int_equal(cpu_list_read_online(&cpus, &err), 0);
	assert_int_equal(bpf_programs_create(&(struct bpf_settings){ .wake_fd = wake_fd }, &programs, &err), 0);
	struct bpf_native_settings settings = { programs, &cpus, 4 << 20, table_size, as_sessions, wake_fd };
	assert_int_equal(bpf_native_create(&settings, &native, &err), 0);

	void *library = dlopen("libc.so.6", RTLD_NOW);
	Dl_info file;
	int go[2];
	assert_true(dladdr(dlsym(library, "free"), &file));
	assert_int_equal(pipe(go), 0);
	pid_t child = fork();
	if (child == 0) {
		pthread_t thread; // The probes are for all of a process's threads.
		close(go[1]);
		_exit(read(go[0], &(char){ 0 }, 1) != 1 || pthread_create(&thread, NULL, allocate, library) ||
		      pthread_join(thread, NULL));
	}
	struct uprobes uprobes = { 0 };
	struct native_program program = bpf_native_program(native);
	CLEANUP(closep) int file_fd = open(file.dli_fname, O_RDONLY);
	assert_int_equal(bpf_native_attach(&uprobes, program, child, file_fd, &err), 0);
	bpf_native_enable(native, true);
	assert_int_equal(write(go[1], "", 1), 1);
	int status;
	waitpid(child, &status, 0);
	assert_int_equal(status, 0);

	struct block_counts counts = { 0 };
	counts.lost = bpf_native_drain(native, UINT64_MAX, count_record, &counts);
	bpf_native_keep_only(native, &(struct map){ 0 }, NULL, NULL);
	counts.has_room_after_sweep = bpf_native_count_mappings(native, table_size - 1);
	uprobes_detach(&uprobes);
	bpf_native_destroy(native);
	bpf_programs_destroy(programs);
	close(program.fd);
	close(go[0]);
	close(go[1]);
	return counts;
}

static void assert_each_block_counts_once(bool as_sessions)
{
	struct block_counts counts = record_child(as_sessions, NATIVE_TABLE_SIZE);
	assert_int_equal(counts.allocated, BLOCK_COUNT);
	assert_int_equal(counts.weight, BLOCK_COUNT * BLOCK_SIZE);
	assert_int_equal(counts.freed, BLOCK_COUNT / 3);
	assert_int_equal(counts.lost.in_rings + counts.lost.in_table, 0);
}

static void with_sessions_each_block_counts_once(void **state)
{
	assert_each_block_counts_once(true);
}

static void without_sessions_too(void **state)
{
	assert_each_block_counts_once(false);
}

static void what_finds_the_table_full_is_lost_and_an_ended_process_makes_room(void **state)
{
	struct block_counts counts = record_child(geteuid() == 0 && uprobes_have_sessions(), 3);
	assert_int_equal(counts.allocated - counts.freed, 3);
	assert_int_equal(counts.allocated + counts.lost.in_table, BLOCK_COUNT);
	assert_true(counts.has_room_after_sweep);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_sessions_each_block_counts_once),
		cmocka_unit_test(without_sessions_too),
		cmocka_unit_test(what_finds_the_table_full_is_lost_and_an_ended_process_makes_room),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
