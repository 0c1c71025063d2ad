#include "report/roles.h"

#define PROVIDERS_BORROWED "Windows.Kernel."

static const struct {
	const char *full_name;
	enum event_role role;
} roles[] = {
	{ PROVIDER_EVENTS "/cpu", ROLE_CPU_SAMPLE },
	{ PROVIDER_EVENTS "/cswitch", ROLE_SWITCH_IN },
	{ PROVIDER_SAMPLER "/Thread/Sample", ROLE_THREAD_SAMPLE },
	{ PROVIDER_SYSTEM "/ExistingProcess", ROLE_PROCESS_EXISTS },
	{ PROVIDER_SYSTEM "/ProcessCreate", ROLE_PROCESS_CREATE },
	{ PROVIDER_SYSTEM "/ProcessExit", ROLE_PROCESS_EXIT },
	{ PROVIDER_SYSTEM "/ProcessMapping", ROLE_MAPPING },
	{ PROVIDER_SYSTEM "/ProcessSymbol", ROLE_SYMBOL },
	{ PROVIDER_OWN "/Wait", ROLE_WAIT },
	{ PROVIDER_OWN "/ProcessInfo", ROLE_PROCESS_INFO },
	{ "Microsoft-DotNETCore-EventPipe/ProcessInfo", ROLE_RUNTIME_PROCESS_INFO },
	{ PROVIDERS_BORROWED "Thread/ThreadSetName", ROLE_THREAD_NAME },
	{ PROVIDER_RUNTIME "/GC/AllocationTick", ROLE_ALLOCATION_TICK },
	{ PROVIDER_RUNTIME "/AllocationSampling/AllocationSampled", ROLE_ALLOCATION_SAMPLED },
	{ PROVIDER_RUNTIME "/Exception/Start", ROLE_EXCEPTION },
	{ PROVIDER_RUNTIME "/Contention/Start", ROLE_CONTENTION_START },
	{ PROVIDER_RUNTIME "/Contention/Stop", ROLE_CONTENTION_STOP },
	{ PROVIDER_RUNTIME "/GC/Start", ROLE_GC_START },
	{ PROVIDER_RUNTIME "/GC/SuspendEEStart", ROLE_SUSPEND_START },
	{ PROVIDER_RUNTIME "/GC/RestartEEStop", ROLE_RESTART_STOP },
	{ PROVIDER_RUNTIME "/Loader/ModuleLoad", ROLE_MODULE },
	{ PROVIDER_RUNTIME "/Loader/ModuleUnload", ROLE_MODULE },
	{ PROVIDER_RUNDOWN "/Loader/ModuleDCStart", ROLE_MODULE },
	{ PROVIDER_RUNDOWN "/Loader/ModuleDCStop", ROLE_MODULE },
	{ PROVIDER_RUNTIME "/Method/LoadVerbose", ROLE_METHOD_LOAD },
	{ PROVIDER_RUNDOWN "/Method/DCStartVerbose", ROLE_METHOD_LOAD },
	{ PROVIDER_RUNTIME "/Method/UnloadVerbose", ROLE_METHOD_END },
	{ PROVIDER_RUNDOWN "/Method/DCStopVerbose", ROLE_METHOD_END },
};

enum event_role role_of(const char *full_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (strcmp(roles[i].full_name, full_name) == 0)
			return roles[i].role;
	return ROLE_OTHER;
}

bool is_bookkeeping(const struct view_event_type *type, bool trace_has_cpu_samples)
{
	if (type->role == ROLE_THREAD_SAMPLE)
		return trace_has_cpu_samples;
	if (strcmp(type->provider, PROVIDER_SYSTEM) == 0)
		return type->role != ROLE_PROCESS_CREATE && type->role != ROLE_PROCESS_EXIT;
	return strcmp(type->provider, PROVIDER_RUNDOWN) == 0 ||
	       strncmp(type->provider, PROVIDERS_BORROWED, strlen(PROVIDERS_BORROWED)) == 0;
}
