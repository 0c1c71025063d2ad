// The table of threads that kernels before 6.4 get, made small. It needs root.
#include "linux/bpf_waits.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "linux/clock.h"
#include "tests/unit/unit.h"

#define TABLE_SIZE 4
#define NAP_COUNT 5

static pthread_barrier_t all_started, all_done;

static void *nap(void *unused)
{
	pthread_barrier_wait(&all_started);
	for (int i = 0; i < NAP_COUNT; i++)
		usleep(5000);
	pthread_barrier_wait(&all_done);
	return unused;
}

static _Noreturn void run_threads(int go_fd, unsigned batch_count, unsigned thread_count)
{
	char go;
	pthread_t threads[4 * TABLE_SIZE];
	pthread_barrier_init(&all_started, NULL, thread_count);
	pthread_barrier_init(&all_done, NULL, thread_count);
	for (bool may_run = read(go_fd, &go, 1) == 1; may_run && batch_count--;) {
		for (unsigned i = 0; i < thread_count; i++)
			pthread_create(&threads[i], NULL, nap, NULL);
		for (unsigned i = 0; i < thread_count; i++)
			pthread_join(threads[i], NULL);
	}
	_exit(0);
}

struct wait_counts {
	uint64_t recorded, lost;
	bool lacked_room;
};

static void count_record(void *context, const struct bpf_record_header *record)
{
	((struct wait_counts *)context)->recorded += record->type == RECORD_WAIT;
}

static struct wait_counts record_threads(unsigned batch_count, unsigned thread_count)
{
	struct error err;
	struct bpf_programs *programs = NULL;
	struct bpf_waits *waits = NULL;
	struct cpu_list cpus = { 0 };
	int wake_fd = epoll_create1(0), go[2];
	if (geteuid() != 0)
		skip();
	assert_int_equal(cpu_list_read_online(&cpus, &err), 0);
	assert_int_equal(bpf_programs_create(&(struct bpf_settings){ .wake_fd = wake_fd }, &programs, &err), 0);
	struct bpf_wait_settings settings = {
		.programs = programs, .cpus = &cpus, .ring_size = 4 << 20, .max_threads = TABLE_SIZE, .wake_fd = wake_fd
	};
	assert_int_equal(bpf_waits_create(&settings, &waits, &err), 0);
	assert_int_equal(pipe(go), 0);
	pid_t child = fork();
	if (child == 0)
		run_threads(go[0], batch_count, thread_count);
	bpf_programs_add_target(programs, child, false);
	bpf_waits_start(waits, clock_now_ns());
	assert_int_equal(write(go[1], "", 1), 1);
	waitpid(child, NULL, 0);

	struct wait_counts counts = { .lacked_room = bpf_waits_have_lacked_room(waits) };
	counts.lost = bpf_waits_drain(waits, UINT64_MAX, count_record, &counts);
	bpf_waits_destroy(waits);
	bpf_programs_destroy(programs);
	cpu_list_free(&cpus);
	close(wake_fd);
	close(go[0]);
	close(go[1]);
	return counts;
}

static void a_thread_that_exits_makes_room(void **state)
{
	struct wait_counts counts = record_threads(2 * TABLE_SIZE, 1);
	assert_false(counts.lacked_room);
	assert_int_equal(counts.lost, 0);
	assert_true(counts.recorded >= 2 * TABLE_SIZE * (NAP_COUNT - 1));
}

static void the_waits_of_threads_that_find_no_room_are_counted(void **state)
{
	struct wait_counts counts = record_threads(1, 4 * TABLE_SIZE);
	assert_true(counts.lacked_room);
	assert_true(counts.lost >= 3 * TABLE_SIZE * (NAP_COUNT - 1));
	assert_true(counts.recorded + counts.lost >= 4 * TABLE_SIZE * (NAP_COUNT - 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_that_exits_makes_room),
		cmocka_unit_test(the_waits_of_threads_that_find_no_room_are_counted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
