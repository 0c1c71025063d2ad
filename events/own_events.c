#include "events/own_events.h"

const struct event_schema own_recording_began = { OWN_EVENT(OWN_RECORDING_BEGAN, "RecordingBegan") };

static const struct field ended_fields[] = { { "Reason", FIELD_UTF16Z, 0 } };
const struct event_schema own_recording_ended = { OWN_EVENT(OWN_RECORDING_ENDED, "RecordingEnded"),
						  FIELDS(ended_fields) };

static const struct field lost_fields[] = {
	{ "Count", FIELD_U64, 0 },
	{ "Source", FIELD_UTF16Z, 0 },
	{ "Where", FIELD_UTF16Z, 0 },
};
const struct event_schema own_lost = { OWN_EVENT(OWN_LOST, "Lost"), FIELDS(lost_fields) };

static const struct field info_fields[] = {
	{ "ParentPid", FIELD_U32, 0 },
	{ "InnerPid", FIELD_U32, 0 },
	{ "Cgroup", FIELD_UTF16Z, 0 },
	{ "ContainerId", FIELD_UTF16Z, 0 },
};
const struct event_schema own_process_info = { OWN_EVENT(OWN_PROCESS_INFO, "ProcessInfo"), FIELDS(info_fields) };

static const struct field pod_fields[] = {
	{ "Namespace", FIELD_UTF16Z, 0 },
	{ "Pod", FIELD_UTF16Z, 0 },
	{ "Container", FIELD_UTF16Z, 0 },
};
const struct event_schema own_pod = { OWN_EVENT(OWN_POD, "Pod"), FIELDS(pod_fields) };

static const struct field status_fields[] = { { "ExitCode", FIELD_I32, 0 }, { "Signal", FIELD_I32, 0 } };
const struct event_schema own_process_status = { OWN_EVENT(OWN_PROCESS_STATUS, "ProcessStatus"),
						 FIELDS(status_fields) };

static const struct field counts_fields[] = { { "Stacks", FIELD_U64, 0 }, { "Approximate", FIELD_U64, 0 } };
const struct event_schema own_stack_counts = { OWN_EVENT(OWN_STACK_COUNTS, "StackCounts"), FIELDS(counts_fields) };

static const struct field trigger_fields[] = { { "Trigger", FIELD_UTF16Z, 0 }, { "Detail", FIELD_UTF16Z, 0 } };
const struct event_schema own_trigger = { OWN_EVENT(OWN_TRIGGER, "Trigger"), FIELDS(trigger_fields) };

static const struct field assemblies_fields[] = { { "List", FIELD_UTF16Z, 0 }, { "Names", FIELD_UTF16Z, 0 } };
const struct event_schema own_assemblies = { OWN_EVENT(OWN_ASSEMBLIES, "Assemblies"), FIELDS(assemblies_fields) };

static const struct field tool_fields[] = { { "Command", FIELD_UTF16Z, 0 }, { "Folder", FIELD_UTF16Z, 0 } };
const struct event_schema own_sdk_tool = { OWN_EVENT(OWN_SDK_TOOL, "SdkTool"), FIELDS(tool_fields) };

static const struct field function_fields[] = {
	{ "MappingId", FIELD_U64, 0 },
	{ "StartAddress", FIELD_U64, 0 },
	{ "Size", FIELD_U32, 0 },
};
const struct event_schema own_unnamed_function = { OWN_EVENT(OWN_UNNAMED_FUNCTION, "UnnamedFunction"),
						   FIELDS(function_fields) };
