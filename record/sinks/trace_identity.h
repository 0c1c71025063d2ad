// Where and by which recording a trace is made, for its header.
#pragma once
#include <sys/utsname.h>

#define RECORDING_ID_LENGTH 12

struct trace_identity {
	struct utsname machine;
	char boot_id[40], pid_namespace[24]; // Empty if /proc does not tell.
	char recording_id[RECORDING_ID_LENGTH + 1];
};

void trace_identity_init(struct trace_identity *identity);

// What the names of files call the machine.
static inline const char *trace_identity_host(const struct trace_identity *identity)
{
	return identity->machine.nodename;
}
