// A watcher whose thread stalls past the end of the recording. This program's epoll_wait stands in for libc's, and
// holds the thread where it cannot be cancelled, as a stat in /proc or an exhausted CPU quota does.
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "dotnet/dotnet.h"
#include "tests/unit/unit.h"

static sem_t thread_stalled, thread_may_continue, thread_ended;

// An abandoned watcher is never freed.
int leak_check_is_off(void) __asm__("__lsan_is_turned_off");
int leak_check_is_off(void)
{
	return 1;
}

// Otherwise the pending cancellation would end the thread in the middle of ASan's report, and the test would pass.
void on_asan_error(void) __asm__("__asan_on_error");
void on_asan_error(void)
{
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
}

static void post_end(void *semaphore)
{
	sem_post(semaphore);
	// ASan does not notice that cancellation has unwound the stack, and would fault its own teardown of the thread.
	for (;;)
		pause();
}

int epoll_wait(int fd, struct epoll_event *events, int maxevents, int timeout)
{
	pthread_key_t key;
	pthread_key_create(&key, post_end);
	pthread_setspecific(key, &thread_ended);
	int cancel_state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	sem_post(&thread_stalled);
	sem_wait(&thread_may_continue);
	pthread_setcancelstate(cancel_state, NULL);
	return syscall(SYS_epoll_pwait, fd, events, maxevents, 0, NULL, 0); // libc's would be a cancellation point.
}

static void stalled_thread_touches_no_freed_memory_when_it_continues(void **state)
{
	sem_init(&thread_stalled, 0, 0);
	sem_init(&thread_may_continue, 0, 0);
	sem_init(&thread_ended, 0, 0);
	struct provider_list providers = { 0 };
	struct dotnet_settings settings = { .providers = &providers, .types = event_types_create(), .pause_fd = -1 };
	struct dotnet *dotnet;
	struct error err;
	assert_int_equal(dotnet_create(&settings, &dotnet, &err), 0);
	assert_int_equal(dotnet_start(dotnet, false, &err), 0);
	sem_wait(&thread_stalled);
	dotnet_destroy(dotnet);
	event_types_destroy(settings.types);

	sem_post(&thread_may_continue);
	sem_wait(&thread_ended);
	assert_int_equal(sem_trywait(&thread_stalled), -1); // It was cancelled before another turn.
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stalled_thread_touches_no_freed_memory_when_it_continues),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
