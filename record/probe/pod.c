#include "record/probe/pod.h"

#include <linux/capability.h>

#include "linux/perf_events.h"
#include "linux/pods.h"

#define HOW_TO_ADD "to the container's securityContext.capabilities.add, with runAsUser: 0."

static const struct {
	unsigned number;
	const char *name;
	bool is_usual; // Every recording wants it.
} capabilities[] = {
	{ CAP_PERFMON, "PERFMON", true },	{ CAP_BPF, "BPF", true },
	{ CAP_SYS_PTRACE, "SYS_PTRACE", true }, { CAP_DAC_OVERRIDE, "DAC_OVERRIDE", true },
	{ CAP_SYSLOG, "SYSLOG", true },		{ CAP_IPC_LOCK, "IPC_LOCK", false },
	{ CAP_SYS_ADMIN, "SYS_ADMIN", false },
};

// Lists the capabilities that the failure names and this process lacks; without a failure, the usual ones.
static const char *list_missing(struct buffer *list, const struct error *failure)
{
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		CLEANUP(freep) char *word = xasprintf("CAP_%s", capabilities[i].name);
		bool is_wanted = failure ? strstr(failure->cause, word) || strstr(failure->remedy, word)
					 : capabilities[i].is_usual;
		if (is_wanted && !has_capability(capabilities[i].number))
			buffer_printf(list, "%s%s", list->size ? ", " : "", capabilities[i].name);
	}
	return buffer_string(list);
}

void pod_adapt_remedy(struct error *err)
{
	CLEANUP(buffer_free) struct buffer missing = { 0 };
	if (pods_is_inside() && *list_missing(&missing, err))
		error_advise(err, "Add %s " HOW_TO_ADD, buffer_string(&missing));
}

int pod_check(struct error *err)
{
	CLEANUP(buffer_free) struct buffer missing = { 0 };
	if (pods_is_inside() && *list_missing(&missing, NULL)) {
		error_say(err, ERROR_MACHINE, -EPERM, "this container lacks %s", buffer_string(&missing));
		error_advise(err, "Add that " HOW_TO_ADD);
		return -EPERM;
	}
	return pods_check(err);
}
