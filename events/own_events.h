// The events of the recorder's own provider. Their names and fields are a contract with users.
#pragma once
#include "nettrace-format/schema.h"

// Every id is here, also those of events whose schemas lie beside their sources.
enum own_event_id {
	OWN_RECORDING_BEGAN = 1,
	OWN_RECORDING_ENDED,
	OWN_LOST,
	OWN_PROCESS_INFO,
	OWN_PROCESS_STATUS,
	OWN_STACK_COUNTS,
	OWN_TRIGGER,
	OWN_WAIT,
	OWN_SHORT_WAITS,
	OWN_DISK_IO,
	OWN_SOFT_PAGE_FAULT,
	OWN_HARD_PAGE_FAULT,
	OWN_SYSTEM_CALL,
	OWN_GAP,
	OWN_METHOD_LINES,
	OWN_ASSEMBLY_LINES,
	OWN_ASSEMBLIES,
	OWN_UNNAMED_FUNCTION,
	OWN_NATIVE_LINES,
	OWN_SWITCHED_ON,
	OWN_RUNTIME,
	OWN_SAMPLING,
	OWN_IO,
	OWN_IO_TOTALS,
	OWN_LOCK_OWNER,
	OWN_ATTACHED,
	OWN_AWAIT_SITE,
	OWN_LIVE_OBJECT = 30,
	OWN_LIVE_CHECK,
	OWN_STATIC_FIELD,
	OWN_CALL_ENTER = 40,
	OWN_CALL_EXIT,
	OWN_NATIVE_ALLOC = 50,
	OWN_NATIVE_FREE,
	OWN_SDK_TOOL = 60,
	OWN_POD = 70,
};

// With 0x5 in the high half of byte 7, as a hashed name has it, dotnet-trace would give these events CPU time.
#define OWN_EVENT(event_id, event_name)                                                                   \
	.provider = PROVIDER_OWN, .name = (event_name), .id = (event_id), .level = 4, .has_opcode = true, \
	.has_guid = true,                                                                                 \
	.guid = { 0x6d, 0x1f, 0x7c, 0x2e, 0x93, 0xb4, 0x0a, 0x4c, 0x9e, 0x58, 0x31, 0xd7, 0x62, 0xa0, 0xc5, 0x4b }
#define FIELDS(array) .fields = (array), .field_count = ARRAY_SIZE(array)

// A trace lasts from its first event to its last, so these two give it its length. The second has a text, Reason.
extern const struct event_schema own_recording_began;
extern const struct event_schema own_recording_ended;
// u64 Count, text Source, text Where.
extern const struct event_schema own_lost;
// u32 ParentPid, u32 InnerPid, text Cgroup, text ContainerId.
extern const struct event_schema own_process_info;
// Text Namespace, text Pod, text Container.
extern const struct event_schema own_pod;
// i32 ExitCode (-1 if a signal ended it), i32 Signal.
extern const struct event_schema own_process_status;
// u64 Stacks, u64 Approximate.
extern const struct event_schema own_stack_counts;
// Text Trigger, text Detail.
extern const struct event_schema own_trigger;
// Text List, text Names: a part of one of the lists in app_code.h.
extern const struct event_schema own_assemblies;
// Text Command, text Folder.
extern const struct event_schema own_sdk_tool;
// u64 MappingId, u64 StartAddress, u32 Size. It is no ProcessSymbol, since readers would take that for a name.
extern const struct event_schema own_unnamed_function;

// The Reason of RecordingEnded if the trace holds a whole run of a command.
#define REASON_COMMAND_ENDED "the command ended"
