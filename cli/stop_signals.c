#include "cli/stop_signals.h"

#include <errno.h>
#include <sys/signalfd.h>

#include "base/macros.h"
#include "linux/clock.h"

#define ECHO_NS (300 * NS_PER_MS)

static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static _Atomic uint64_t echo_end_ns;

int stop_signals_block(struct stop_signals *signals)
{
	*signals = (struct stop_signals){ 0 };
	sigemptyset(&signals->set);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction before;
		bool under_nohup =
			numbers[i] == SIGHUP && sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler == SIG_IGN;
		if (!under_nohup)
			sigaddset(&signals->set, numbers[i]);
	}
	sigprocmask(SIG_BLOCK, &signals->set, NULL);
	signals->fd = signalfd(-1, &signals->set, SFD_NONBLOCK | SFD_CLOEXEC);
	return signals->fd < 0 ? -errno : 0;
}

unsigned stop_signals_count(struct stop_signals *signals)
{
	struct signalfd_siginfo received;
	while (read(signals->fd, &received, sizeof(received)) == sizeof(received)) {
		// A terminal that goes away sends SIGHUP by more than one way, and nobody has lost patience.
		if (clock_now_ns() < echo_end_ns || (signals->count && received.ssi_signo == SIGHUP))
			continue;
		echo_end_ns = clock_now_ns() + ECHO_NS;
		if (!signals->count++) {
			signals->first = received.ssi_signo;
			signals->is_from_terminal = received.ssi_code == SI_KERNEL;
		}
	}
	return signals->count;
}

// The default action would do nothing in the first process of a container.
static void exit_at_once(int number)
{
	if (clock_now_ns() >= echo_end_ns)
		_exit(128 + number);
}

void stop_signals_make_fatal(struct stop_signals *signals)
{
	stop_signals_count(signals);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (sigismember(&signals->set, numbers[i]))
			sigaction(numbers[i], &(struct sigaction){ .sa_handler = exit_at_once, .sa_flags = SA_RESTART },
				  NULL);
	sigprocmask(SIG_UNBLOCK, &signals->set, NULL);
}
