#include "fetch/transfer.h"

#include <dlfcn.h>

#include "base/static_link.h"
#include "linux/clock.h"
#include "render/units.h"
#include "symbolize/portable_pdb.h"

#define DEFAULT_MAX_SIZE (UINT64_C(2) << 30)
#define DEFAULT_MAX_STALL_S 30
#define DEFAULT_MAX_TIME_S 600

static const int interruptions[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

// As in libdebuginfod, 0 lifts the limit.
static uint64_t read_limit(const char *variable, uint64_t fallback, uint64_t unit)
{
	const char *text = getenv(variable) ?: "";
	char *end;
	long long value = strtoll(text, &end, 10);
	if (end == text || *end)
		return fallback * unit;
	return value > 0 && (uint64_t)value < UINT64_MAX / unit ? value * unit : UINT64_MAX;
}

struct transfer transfer_begin(const struct store_key *key, const char *server, const struct fetch_observer *observer)
{
	uint64_t now_ns = clock_now_ns(), max_size = read_limit("DEBUGINFOD_MAXSIZE", DEFAULT_MAX_SIZE, 1);
	return (struct transfer){
		.observer = observer,
		.progress = { .file = store_key_label(key), .server = server },
		.max_size = key->request->kind == DEBUG_FILE_PDB ? MIN(max_size, PORTABLE_PDB_MAX_SIZE) : max_size,
		.max_stall_ns = read_limit("DEBUGINFOD_TIMEOUT", DEFAULT_MAX_STALL_S, NS_PER_S),
		.max_time_ns = read_limit("DEBUGINFOD_MAXTIME", DEFAULT_MAX_TIME_S, NS_PER_S),
		.began_ns = now_ns,
		.moved_ns = now_ns,
	};
}

int transfer_advance(struct transfer *transfer, uint64_t received, uint64_t total, struct error *err)
{
	// A trickle is no progress: the time starts anew only with each of these.
	const uint64_t step_size = 16 << 10;
	uint64_t now_ns = clock_now_ns();
	if (received / step_size != transfer->progress.received / step_size)
		transfer->moved_ns = now_ns;
	transfer->progress.received = received;
	transfer->progress.total = total;
	transfer->observer->progress(transfer->observer->context, &transfer->progress);
	if (MAX(received, total) > transfer->max_size)
		return error_say(err, ERROR_FAILED, -EFBIG, "the reply is larger than %s%s",
				 format_bytes(transfer->max_size).text,
				 transfer->max_size == PORTABLE_PDB_MAX_SIZE ? "" : " (DEBUGINFOD_MAXSIZE)");
	if (now_ns - transfer->moved_ns > transfer->max_stall_ns)
		return error_say(err, ERROR_FAILED, -ETIMEDOUT, "it stalled for %s (DEBUGINFOD_TIMEOUT)",
				 format_duration(transfer->max_stall_ns).text);
	if (now_ns - transfer->began_ns > transfer->max_time_ns)
		return error_say(err, ERROR_FAILED, -ETIMEDOUT, "it took more than %s (DEBUGINFOD_MAXTIME)",
				 format_duration(transfer->max_time_ns).text);
	return 0;
}

sigset_t interruptions_hold(void)
{
	sigset_t held, before;
	sigemptyset(&held);
	for (size_t i = 0; i < ARRAY_SIZE(interruptions); i++) {
		// Held, even an ignored signal would wait, as SIGHUP does under nohup.
		struct sigaction action;
		if (sigaction(interruptions[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&held, interruptions[i]);
	}
	pthread_sigmask(SIG_BLOCK, &held, &before);
	return before;
}

bool interruptions_are_waiting(void)
{
	sigset_t waiting;
	sigpending(&waiting);
	for (size_t i = 0; i < ARRAY_SIZE(interruptions); i++)
		if (sigismember(&waiting, interruptions[i]))
			return true;
	return false;
}

void interruptions_release(const sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}

int library_load(const char *const *names, const char *package, const struct wanted_function *functions, size_t count,
		 struct error *err)
{
	if (link_is_static()) {
		error_say(err, ERROR_MACHINE, -ENOTSUP,
			  "this rec-trace is linked statically, and cannot download symbols");
		error_advise(err,
			     "Give --symbols a folder, or read the trace with a rec-trace from `make` or `make deb`.");
		return -ENOTSUP;
	}
	void *library = NULL;
	for (const char *const *name = names; *name && !library; name++)
		library = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
	size_t found = 0;
	for (void *address; library && found < count && (address = dlsym(library, functions[found].name)); found++)
		memcpy(functions[found].pointer, &address, sizeof(address));
	if (found == count)
		return 0;
	error_say(err, ERROR_MACHINE, -ELIBACC, "downloading symbols needs %s, which cannot be loaded: %s", names[0],
		  dlerror());
	error_advise(err, "Install the package %s, or give --symbols a folder.", package);
	return -ELIBACC;
}
