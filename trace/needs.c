#include "trace/needs.h"

#include <assert.h>

#include "base/text.h"
#include "events/gc_pauses.h"
#include "events/task_events.h"

#define KERNEL(source)                          \
	{                                       \
		SWITCH_KERNEL, .name = (source) \
	}
#define RUNTIME(mask, least_level, version)                                         \
	{                                                                           \
		SWITCH_PROVIDER, PROVIDER_RUNTIME, (mask), (least_level), (version) \
	}
#define SOURCE(provider, least_level)                               \
	{                                                           \
		SWITCH_PROVIDER, (provider), .level = (least_level) \
	}

// clang-format off
const struct need_info trace_needs[] = {
	{ NEED_CPU, "cpu", "CPU samples", "--on-cpu", { KERNEL(KERNEL_NAME_CPU) },
	  .roles = ROLE_BIT(ROLE_CPU_SAMPLE) | ROLE_BIT(ROLE_THREAD_SAMPLE) },
	{ NEED_WAITS, "waits", "waits", "--off-cpu", { KERNEL(KERNEL_NAME_WAITS) },
	  .roles = ROLE_BIT(ROLE_SWITCH_IN) },
	{ NEED_FILE_IO, "file-io", "operations on files", "--profile io", { KERNEL(KERNEL_NAME_FILE_IO) },
	  .name_part = PROVIDER_OWN "/IOTotals" },
	{ NEED_SOCKET_IO, "socket-io", "operations on sockets", "--profile io", { KERNEL(KERNEL_NAME_SOCKET_IO) }, .roles = 0 },
	{ NEED_CONNECTIONS, "connections", "attempts to connect", "--profile network", { SOURCE("System.Net.Sockets", 4) },
	  .name_part = "System.Net.Sockets/Connect/" },
	{ NEED_DISK_IO, "disk-io", "requests to disks", "--profile disk-io", { KERNEL(KERNEL_NAME_DISK_IO) },
	  .name_part = PROVIDER_OWN "/DiskIO" },
	{ NEED_SYSTEM_CALLS, "system-calls", "system calls", "--profile syscalls", { KERNEL(KERNEL_NAME_SYSTEM_CALLS) },
	  .name_part = PROVIDER_OWN "/SystemCall" },
	{ NEED_NATIVE_BLOCKS, "native-blocks", "allocations of native memory", "--profile native-leaks",
	  { KERNEL(KERNEL_NAME_NATIVE_BLOCKS) }, .name_part = PROVIDER_OWN "/NativeAlloc|" PROVIDER_OWN "/NativeFree",
	  .verb = "report -m native-live" },
	{ NEED_FUNCTION_CALLS, "calls", "calls of methods", "--calls PATTERN", { KERNEL(KERNEL_NAME_CALLS) },
	  .name_part = PROVIDER_OWN "/CallE", .verb = "calls" },
	{ NEED_GC, "gc", "garbage collections", "--profile gc-collect", { RUNTIME(0x1, 4, 0) },
	  .roles = ROLE_BIT(ROLE_GC_START) },
	{ NEED_ALLOCATIONS, "allocations", "allocation events", "--profile allocations",
	  { RUNTIME(0x1, 5, 0), RUNTIME(0x80000000000, 4, 10) },
	  .roles = ROLE_BIT(ROLE_ALLOCATION_TICK) | ROLE_BIT(ROLE_ALLOCATION_SAMPLED) },
	{ NEED_LIVE_OBJECTS, "live-objects", "surviving objects", "--profile leaks", { { SWITCH_PROFILE, .name = "leaks" } },
	  .name_part = PROVIDER_OWN "/LiveObject|" PROVIDER_OWN "/LiveCheck", .verb = "report -m live" },
	{ NEED_HEAP_SNAPSHOT, "heap-snapshot", "snapshot of a heap", "rec-trace heap --pid PID", { RUNTIME(0x100000, 4, 0) },
	  .name_part = PROVIDER_RUNTIME "/GC/BulkNode", .verb = "heap" },
	{ NEED_EXCEPTIONS, "exceptions", "exceptions", "--profile exceptions", { RUNTIME(0x200008000, 2, 0) },
	  .roles = ROLE_BIT(ROLE_EXCEPTION) },
	{ NEED_CONTENTION, "contention", "lock contention", "--profile contention", { RUNTIME(0x4000, 4, 0) },
	  .roles = ROLE_BIT(ROLE_CONTENTION_STOP) },
	{ NEED_WAIT_HANDLES, "wait-handles", "waits for wait handles", "--profile contention",
	  { RUNTIME(0x40000000000, 5, 9) }, .name_part = PROVIDER_RUNTIME "/WaitHandleWait/" },
	{ NEED_THREAD_POOL, "thread-pool", "events of the thread pool", "--profile dotnet-common",
	  { RUNTIME(0x10000, 4, 0) }, .name_part = PROVIDER_RUNTIME "/ThreadPoolWorkerThread" },
	{ NEED_JIT, "jit", "compilations", "--profile jit", { RUNTIME(0x10, 5, 0) },
	  .name_part = PROVIDER_RUNTIME "/Method/JittingStarted" },
	{ NEED_COUNTERS, "counters", "counters", "--profile counters", { { SWITCH_PROFILE, .name = "counters" } },
	  .name_part = "*/EventCounters" },
	{ NEED_SPANS, "spans", "spans", "--spans and an ActivitySource, or --providers and an EventSource",
	  { { .kind = SWITCH_SPANS } }, .name_part = PROVIDER_DIAGNOSTIC_SOURCE "/Activity/", .verb = "spans" },
	{ NEED_METERS, "meters", "values of meters", "--meters NAME", { { SWITCH_METER, .name = NULL } },
	  .name_part = PROVIDER_METERS "/CounterRate|" PROVIDER_METERS "/UpDownCounterRate|" PROVIDER_METERS "/Gauge|" PROVIDER_METERS "/HistogramValue",
	  .verb = "metrics" },
	{ NEED_ACTIVITIES, "activities", "activities", "--providers with their EventSource", { SOURCE(NULL, 4) },
	  .roles = ROLE_BIT(ROLE_ACTIVITY_START) },
	{ NEED_REQUESTS, "requests", "requests", "--profile requests", { SOURCE("Microsoft.AspNetCore.Hosting", 4), { SWITCH_PROFILE, .name = "requests" } },
	  .name_part = "Microsoft.AspNetCore.Hosting/Request/" },
	{ NEED_AWAITS, "async", "awaits", "--profile async", { { SWITCH_PROVIDER, PROVIDER_TASKS, .keywords = 0x20, .level = 4 } },
	  .name_part = PROVIDER_TASKS "/TraceSynchronousWork" },
	{ NEED_HTTP_CALLS, "http-calls", "outgoing HTTP calls", "--profile requests", { SOURCE("System.Net.Http", 4) },
	  .name_part = "System.Net.Http/Request/" },
	{ NEED_SQL_CALLS, "sql-calls", "SQL commands", "--profile requests", { SOURCE("Npgsql.Sql", 4) },
	  .name_part = "Npgsql.Sql/Command/|*DiagnosticSource/Activity1/|*DiagnosticSource/Activity2/" },
};
// clang-format on

const size_t trace_need_count = ARRAY_SIZE(trace_needs);

const struct need_info *trace_need_info(unsigned needs)
{
	size_t i = 0;
	while (i < trace_need_count && !(trace_needs[i].need & needs))
		i++;
	assert(i < trace_need_count);
	return &trace_needs[i];
}

bool trace_event_type_serves(const struct trace_event_type *type, unsigned needs)
{
	for (const struct need_info *info = trace_needs; info < trace_needs + trace_need_count; info++)
		if (info->need & needs && (info->roles & ROLE_BIT(type->role) ||
					   (info->name_part && text_matches_any(type->full_name, info->name_part))))
			return true;
	return false;
}

bool trace_has_events(const struct trace *trace, unsigned needs)
{
	const struct trace_contents *contents = trace_contents(trace);
	for (size_t i = 0; i < contents->type_count; i++)
		if (trace_event_type_serves(contents->types[i], needs))
			return true;
	return needs & NEED_REQUESTS && trace_has_requests(trace);
}

static bool switch_serves(const struct switched_on *on, const struct need_switch *wanted)
{
	return wanted->kind && strcmp(on->kind, wanted->kind) == 0 &&
	       (wanted->name ? strcmp(on->name, wanted->name) == 0 : !provider_is_built_in(on->name)) &&
	       (!wanted->keywords || on->keywords & wanted->keywords) &&
	       (on->level == EVENT_LEVEL_ALL || on->level >= wanted->level);
}

static bool is_switched_on(const struct trace_contents *contents, const struct need_switch *wanted)
{
	for (size_t i = 0; i < contents->switch_count; i++)
		if (switch_serves(&contents->switches[i], wanted))
			return true;
	return false;
}

unsigned trace_needs_of_switch(const struct switched_on *on)
{
	unsigned needs = 0;
	for (const struct need_info *info = trace_needs; info < trace_needs + trace_need_count; info++)
		if (switch_serves(on, &info->switches[0]) || switch_serves(on, &info->switches[1]))
			needs |= info->need;
	return needs;
}

unsigned trace_needs_of_roles(uint64_t roles)
{
	unsigned needs = 0;
	for (const struct need_info *info = trace_needs; info < trace_needs + trace_need_count; info++)
		if (info->roles & roles)
			needs |= info->need;
	return needs;
}

static enum recorded recorded_in_runtime(const struct reached_runtime *runtime, const struct need_switch *wanted)
{
	bool is_event_source = !wanted->name || !provider_is_built_in(wanted->name);
	if (!runtime->is_reached || (is_event_source && !runtime->has_event_sources))
		return RECORDED_NO;
	if (!runtime->version && wanted->first_version)
		return RECORDED_UNKNOWN;
	return runtime->version >= wanted->first_version ? RECORDED_YES : RECORDED_NO;
}

static enum recorded recorded_by(const struct trace_contents *contents, const struct need_switch *wanted,
				 const struct trace_process *process)
{
	if (!is_switched_on(contents, wanted))
		return RECORDED_NO;
	if (strcmp(wanted->kind, SWITCH_KERNEL) == 0)
		return RECORDED_YES;
	if (process)
		return recorded_in_runtime(&process->runtime, wanted);
	// A flight recorder's dump names only the processes that have an event in it.
	if (!(contents->roles & ROLE_BIT(ROLE_RUNTIME)))
		return RECORDED_UNKNOWN;
	enum recorded best = RECORDED_NO;
	for (size_t i = 0; i < contents->process_count && best != RECORDED_YES; i++) {
		enum recorded here = recorded_in_runtime(&contents->processes[i]->runtime, wanted);
		best = MAX(best, here);
	}
	return best;
}

enum recorded trace_recorded(const struct trace *trace, unsigned needs, const struct trace_process *process)
{
	const struct trace_contents *contents = trace_contents(trace);
	if (!contents->switch_count)
		return trace_has_events(trace, needs) ? RECORDED_YES : RECORDED_UNKNOWN;
	enum recorded best = RECORDED_NO;
	for (const struct need_info *info = trace_needs; info < trace_needs + trace_need_count; info++) {
		for (size_t i = 0; info->need & needs && i < ARRAY_SIZE(info->switches); i++) {
			enum recorded here = recorded_by(contents, &info->switches[i], process);
			best = MAX(best, here);
		}
	}
	// The events may have been asked for in a way that the table does not know.
	if (best != RECORDED_YES && (!process || process->runtime.is_reached) && trace_has_events(trace, needs))
		return process ? RECORDED_UNKNOWN : RECORDED_YES;
	return best;
}

enum recorded trace_scope_recorded(const struct trace *trace, unsigned needs, const struct trace_scope *scope)
{
	const struct trace_contents *contents = trace_contents(trace);
	enum recorded whole = trace_recorded(trace, needs, NULL), best = RECORDED_NO;
	const struct trace_process *last = NULL;
	size_t thread_count = 0;
	for (size_t i = 0; i < contents->thread_count; i++)
		thread_count += scope->has_thread[i];
	if (thread_count == contents->thread_count)
		return whole;
	for (size_t i = 0; i < contents->thread_count && best < whole; i++) {
		if (!scope->has_thread[i] || contents->threads[i]->process == last)
			continue;
		last = contents->threads[i]->process;
		enum recorded here = trace_recorded(trace, needs, last);
		best = MAX(best, here);
	}
	return best;
}

int trace_require(const struct trace *trace, unsigned needs, struct error *err)
{
	enum recorded recorded = trace_recorded(trace, needs, NULL);
	if (recorded == RECORDED_YES)
		return 0;
	const struct trace_contents *contents = trace_contents(trace);
	const struct need_info *info = trace_need_info(needs);
	error_say(err, ERROR_INPUT, -ENODATA, "the trace has no %s%s", info->events,
		  recorded == RECORDED_NO ? ": not recorded" : "");
	const struct need_info *other = trace_needs, *end = trace_needs + trace_need_count;
	while (other < end && !(needs == NEED_CPU && other->verb && trace_has_events(trace, other->need)))
		other++;
	if (other < end)
		error_advise(err, "rec-trace %s reads its %s. For %s, record with %s.", other->verb, other->events,
			     info->events, info->options);
	else if (!contents->switch_count)
		error_advise(err,
			     "Either nothing of the kind happened, or the recording lacked %s. rec-trace info lists "
			     "what it has.",
			     info->options);
	else if (!is_switched_on(contents, &info->switches[0]) && !is_switched_on(contents, &info->switches[1]))
		error_advise(err, "Record again with %s. rec-trace info lists what was switched on.", info->options);
	else
		error_advise(err, "That was switched on, but the trace has no .NET process that could give such "
				  "events. rec-trace info lists the processes, and what kept any from being reached.");
	return -ENODATA;
}
