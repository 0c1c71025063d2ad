// What a kind of event is called and what it means, for the recorder and for the trace model alike.
#pragma once
#include "base/cursor.h"
#include "base/map.h"
#include "events/event_type.h"

// The Windows kernel's providers, whose events a trace borrows to name threads and the sampling period.
#define PROVIDERS_BORROWED "Windows.Kernel."

enum event_role {
	ROLE_OTHER,
	ROLE_CPU_SAMPLE,
	ROLE_THREAD_SAMPLE, // The runtime's sampler, or the copy of a CPU sample that other tools count.
	ROLE_SWITCH_IN,
	ROLE_WAIT, // Describes the switch that follows it.
	ROLE_ALLOCATION_TICK,
	ROLE_ALLOCATION_SAMPLED,
	ROLE_EXCEPTION,
	ROLE_CONTENTION_START,
	ROLE_CONTENTION_STOP,
	ROLE_HANDLE_WAIT_START,
	ROLE_HANDLE_WAIT_STOP,
	ROLE_LOCK_OWNER,
	ROLE_POOL_CHANGE,
	ROLE_GC_START,
	ROLE_SUSPEND_START,
	ROLE_RESTART_STOP,
	ROLE_GC_DETAIL, // What else the runtime says of each collection.
	ROLE_JIT_START,
	ROLE_TASK, // Any event of TplEventSource, and those of the pool's queue.
	ROLE_ACTIVITY_START,
	ROLE_ACTIVITY_STOP,
	ROLE_PROCESS_EXISTS,
	ROLE_PROCESS_CREATE,
	ROLE_PROCESS_EXIT,
	ROLE_PROCESS_INFO,
	ROLE_RUNTIME_PROCESS_INFO,
	ROLE_ASSEMBLIES,
	ROLE_SDK_TOOL,
	ROLE_POD,
	ROLE_THREAD_NAME,
	ROLE_MAPPING,
	ROLE_MAPPING_METADATA,
	ROLE_SYMBOL,
	ROLE_UNNAMED_FUNCTION,
	ROLE_MODULE,
	ROLE_METHOD_LOAD,
	ROLE_METHOD_END,
	ROLE_IL_MAP,
	ROLE_METHOD_LINES,
	ROLE_ASSEMBLY_LINES,
	ROLE_NATIVE_LINES,
	ROLE_AWAIT_SITE,
	ROLE_LOST,
	ROLE_GAP,
	ROLE_SWITCHED_ON,
	ROLE_RUNTIME,
	ROLE_ATTACHED,
	ROLE_SAMPLING,
	ROLE_PROCESS_STATUS,
	ROLE_SHORT_WAITS,
	ROLE_STACK_COUNTS,
	ROLE_RECORDING_ENDED,
	ROLE_TRIGGER,
};

// For sets of roles, which are 64-bit masks.
#define ROLE_BIT(role) (UINT64_C(1) << (role))

struct event_description {
	struct event_schema schema; // With the built-in name and fields, if it is one of the runtime's events.
	enum event_role role;	    // Equal names have equal roles.
	const char *name;	    // As TraceEvent shows it: "GC/Start".
	char full_name[];	    // "Provider/name"
};

// The result points into `declared`'s texts and fields. Release it with free(). This searches tables, so keep it.
struct event_description *event_describe(const struct event_schema *declared);

// The descriptions of a recording's types, each made when it is first asked for. A zeroed struct is empty.
struct event_descriptions {
	struct map by_type_index;
};

const struct event_description *event_descriptions_get(struct event_descriptions *descriptions,
						       const struct event_type *type);
void event_descriptions_free(struct event_descriptions *descriptions);

// An event as the pairing of starts and stops takes it. The keys are opaque: they only have to differ between
// processes, and between the threads of a process.
struct keyed_event {
	uint64_t time_ns;
	uint64_t process_key;
	uint32_t thread_key;
	const struct event_description *description;
	struct cursor payload;
	const uint8_t *activity_id, *related_id; // GUID_SIZE bytes each, or NULL.
	uint32_t holes_before;			 // How often the recording of its process has broken off.
};
