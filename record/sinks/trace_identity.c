#include "record/sinks/trace_identity.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"
#include "linux/clock.h"

void trace_identity_init(struct trace_identity *identity)
{
	*identity = (struct trace_identity){ 0 };
	uname(&identity->machine);
	const char *name = getenv("REC_TRACE_MACHINE_NAME"); // A pod's host name is not its node's.
	if (name && *name)
		snprintf(identity->machine.nodename, sizeof(identity->machine.nodename), "%s", name);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	if (file_read_all(AT_FDCWD, "/proc/sys/kernel/random/boot_id", sizeof(identity->boot_id), &text) == 0)
		sscanf(buffer_string(&text), "%36s", identity->boot_id);
	struct stat status;
	if (stat("/proc/self/ns/pid", &status) == 0)
		snprintf(identity->pid_namespace, sizeof(identity->pid_namespace), "%ju", (uintmax_t)status.st_ino);
	uint64_t random = hash_pair(clock_to_unix_ns(clock_now_ns()), getpid());
	(void)!getrandom(&random, sizeof(random), GRND_NONBLOCK);
	snprintf(identity->recording_id, sizeof(identity->recording_id), "%0*" PRIx64, RECORDING_ID_LENGTH,
		 random >> (64 - 4 * RECORDING_ID_LENGTH));
}
