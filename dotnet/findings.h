// What went wrong with which processes, kept in fixed space and told as one sentence for each kind of trouble.
#pragma once
#include "dotnet/dotnet.h"
#include "linux/proc.h"

enum trouble {
	TROUBLE_STOPPED,
	TROUBLE_SILENT,
	TROUBLE_STUCK,
	TROUBLE_DISABLED,
	TROUBLE_NO_SOCKET,
	TROUBLE_DENIED,
	TROUBLE_BROKEN,
	TROUBLE_TOO_OLD,
	TROUBLE_REFUSED,
	TROUBLE_NO_USER_EVENTS,
	TROUBLE_NO_PERF_MAP,
	TROUBLE_PERF_MAP_TAKEN,
	TROUBLE_NAMES_LOST,
	TROUBLE_RESTARTED,
	TROUBLE_SUSPENDED,
	TROUBLE_CUT_SHORT,
	TROUBLE_COUNT,
};

#define MAX_NAMED_PROCESSES 5

// A zeroed struct holds no findings.
struct findings {
	struct troubled_processes {
		unsigned count;
		struct {
			pid_t pid;
			char comm[COMM_SIZE];
		} first[MAX_NAMED_PROCESSES];
	} of[TROUBLE_COUNT];
};

// `noted` is the process's own set of bits, with which each trouble counts once for it.
void findings_add(struct findings *findings, enum trouble trouble, const struct proc_status *process, unsigned *noted);
void findings_tell(const struct findings *findings, const struct dotnet_handlers *handlers, void *context);

// A new string: why a provider may have given no event, when `process_count` processes were asked for it.
char *note_silent_provider(const struct provider *provider, unsigned process_count);
