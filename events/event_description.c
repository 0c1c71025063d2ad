#include "events/event_description.h"

#include "base/text.h"
#include "events/task_events.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/event_text.h"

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
	{ PROVIDER_SYSTEM "/ProcessMappingMetadata", ROLE_MAPPING_METADATA },
	{ PROVIDER_SYSTEM "/ProcessSymbol", ROLE_SYMBOL },
	{ PROVIDER_OWN "/Wait", ROLE_WAIT },
	{ PROVIDER_OWN "/ProcessInfo", ROLE_PROCESS_INFO },
	{ PROVIDER_OWN "/Assemblies", ROLE_ASSEMBLIES },
	{ PROVIDER_OWN "/SdkTool", ROLE_SDK_TOOL },
	{ PROVIDER_OWN "/Pod", ROLE_POD },
	{ PROVIDER_OWN "/Lost", ROLE_LOST },
	{ PROVIDER_OWN "/Gap", ROLE_GAP },
	{ PROVIDER_OWN "/SwitchedOn", ROLE_SWITCHED_ON },
	{ PROVIDER_OWN "/Runtime", ROLE_RUNTIME },
	{ PROVIDER_OWN "/Attached", ROLE_ATTACHED },
	{ PROVIDER_OWN "/Sampling", ROLE_SAMPLING },
	{ PROVIDER_OWN "/ProcessStatus", ROLE_PROCESS_STATUS },
	{ PROVIDER_OWN "/ShortWaits", ROLE_SHORT_WAITS },
	{ PROVIDER_OWN "/StackCounts", ROLE_STACK_COUNTS },
	{ PROVIDER_OWN "/RecordingEnded", ROLE_RECORDING_ENDED },
	{ PROVIDER_OWN "/Trigger", ROLE_TRIGGER },
	{ PROVIDER_OWN "/UnnamedFunction", ROLE_UNNAMED_FUNCTION },
	{ PROVIDER_OWN "/MethodLines", ROLE_METHOD_LINES },
	{ PROVIDER_OWN "/AssemblyLines", ROLE_ASSEMBLY_LINES },
	{ PROVIDER_OWN "/AwaitSite", ROLE_AWAIT_SITE },
	{ PROVIDER_OWN "/NativeLines", ROLE_NATIVE_LINES },
	{ "Microsoft-DotNETCore-EventPipe/ProcessInfo", ROLE_RUNTIME_PROCESS_INFO },
	{ PROVIDERS_BORROWED "Thread/ThreadSetName", ROLE_THREAD_NAME },
	{ PROVIDER_RUNTIME "/GC/AllocationTick", ROLE_ALLOCATION_TICK },
	{ PROVIDER_RUNTIME "/AllocationSampling/AllocationSampled", ROLE_ALLOCATION_SAMPLED },
	{ PROVIDER_RUNTIME "/Exception/Start", ROLE_EXCEPTION },
	{ PROVIDER_RUNTIME "/Contention/Start", ROLE_CONTENTION_START },
	{ PROVIDER_RUNTIME "/Contention/Stop", ROLE_CONTENTION_STOP },
	{ PROVIDER_RUNTIME "/WaitHandleWait/Start", ROLE_HANDLE_WAIT_START },
	{ PROVIDER_RUNTIME "/WaitHandleWait/Stop", ROLE_HANDLE_WAIT_STOP },
	{ PROVIDER_OWN "/LockOwner", ROLE_LOCK_OWNER },
	{ PROVIDER_RUNTIME "/ThreadPoolWorkerThread/Start", ROLE_POOL_CHANGE },
	{ PROVIDER_RUNTIME "/ThreadPoolWorkerThread/Stop", ROLE_POOL_CHANGE },
	{ PROVIDER_RUNTIME "/ThreadPoolWorkerThreadAdjustment/Adjustment", ROLE_POOL_CHANGE },
	{ PROVIDER_RUNTIME "/ThreadPoolMinMaxThreads", ROLE_POOL_CHANGE },
	{ PROVIDER_FRAMEWORK "/ThreadPoolEnqueueWork", ROLE_TASK },
	{ PROVIDER_FRAMEWORK "/ThreadPoolDequeueWork", ROLE_TASK },
	{ PROVIDER_RUNTIME "/GC/Start", ROLE_GC_START },
	{ PROVIDER_RUNTIME "/GC/SuspendEEStart", ROLE_SUSPEND_START },
	{ PROVIDER_RUNTIME "/GC/RestartEEStop", ROLE_RESTART_STOP },
	{ PROVIDER_RUNTIME "/GC/Triggered", ROLE_GC_DETAIL },
	{ PROVIDER_RUNTIME "/GC/SuspendEEStop", ROLE_GC_DETAIL },
	{ PROVIDER_RUNTIME "/GC/Stop", ROLE_GC_DETAIL },
	{ PROVIDER_RUNTIME "/GC/HeapStats", ROLE_GC_DETAIL },
	{ PROVIDER_RUNTIME "/GC/PerHeapHistory", ROLE_GC_DETAIL },
	{ PROVIDER_RUNTIME "/Method/JittingStarted", ROLE_JIT_START },
	{ PROVIDER_RUNTIME "/Loader/ModuleLoad", ROLE_MODULE },
	{ PROVIDER_RUNTIME "/Loader/ModuleUnload", ROLE_MODULE },
	{ PROVIDER_RUNDOWN "/Loader/ModuleDCStart", ROLE_MODULE },
	{ PROVIDER_RUNDOWN "/Loader/ModuleDCStop", ROLE_MODULE },
	{ PROVIDER_RUNTIME "/Method/LoadVerbose", ROLE_METHOD_LOAD },
	{ PROVIDER_RUNDOWN "/Method/DCStartVerbose", ROLE_METHOD_LOAD },
	{ PROVIDER_RUNTIME "/Method/ILToNativeMap", ROLE_IL_MAP },
	{ PROVIDER_RUNDOWN "/Method/ILToNativeMapDCStop", ROLE_IL_MAP },
	{ PROVIDER_RUNTIME "/Method/UnloadVerbose", ROLE_METHOD_END },
	{ PROVIDER_RUNDOWN "/Method/DCStopVerbose", ROLE_METHOD_END },
};

static enum event_role find_role(const struct event_description *description)
{
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (strcmp(roles[i].full_name, description->full_name) == 0)
			return roles[i].role;
	if (strcmp(description->schema.provider, PROVIDER_TASKS) == 0)
		return ROLE_TASK;
	const char *step = strrchr(description->name, '/');
	// The runtime's and the Windows kernel's providers say Start and Stop of much that is no activity, and so
	// do meters of their readings.
	if (!step || strcmp(description->schema.provider, PROVIDER_METERS) == 0 ||
	    text_starts_with(description->full_name, PROVIDER_RUNTIME) ||
	    text_starts_with(description->full_name, PROVIDERS_BORROWED))
		return ROLE_OTHER;
	if (strcmp(step, "/Start") == 0)
		return ROLE_ACTIVITY_START;
	return strcmp(step, "/Stop") == 0 ? ROLE_ACTIVITY_STOP : ROLE_OTHER;
}

struct event_description *event_describe(const struct event_schema *declared)
{
	struct event_schema schema = runtime_event_describe(declared);
	CLEANUP(buffer_free) struct buffer full_name = { 0 };
	buffer_printf(&full_name, "%s/", schema.provider);
	size_t name_offset = full_name.size;
	event_text_name(&full_name, &schema);

	struct event_description *description = xmalloc(sizeof(*description) + full_name.size + 1);
	memcpy(description->full_name, buffer_string(&full_name), full_name.size + 1);
	description->schema = schema;
	description->name = description->full_name + name_offset;
	description->role = find_role(description);
	return description;
}

const struct event_description *event_descriptions_get(struct event_descriptions *descriptions,
						       const struct event_type *type)
{
	struct event_description *description = map_get(&descriptions->by_type_index, type->index);
	if (!description) {
		description = event_describe(type->schema);
		map_put(&descriptions->by_type_index, type->index, description);
	}
	return description;
}

void event_descriptions_free(struct event_descriptions *descriptions)
{
	struct event_description *description;
	MAP_FOR_EACH(description, &descriptions->by_type_index)
		free(description);
	map_free(&descriptions->by_type_index);
}
