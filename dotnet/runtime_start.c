// What a runtime's start has to do with its events: whether we came in time, whether it waits for a tool, and whether
// its EventSources work.
#include "dotnet/app_settings.h"
#include "dotnet/runtime_state.h"
#include "linux/clock.h"
#include "nettrace-format/schema.h"

bool runtime_has_mapped_corelib(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	if (proc_read(pid, "maps", &maps) < 0)
		return false;
	char *rest = buffer_string(&maps);
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (strstr(line, "/System.Private.CoreLib.dll") && strstr(line, " r-xp "))
			return true;
	return false;
}

static bool holds(struct dotnet_runtime *runtime, bool (*predicate)(pid_t pid))
{
	return jobs_call_predicate(runtime->shared->jobs, runtime->process.pid, predicate);
}

static void report_late_start(struct dotnet_runtime *runtime)
{
	if (runtime->start.time_ns && runtime->start.missed_until_ns)
		runtime_gaps_add_interval(runtime->shared->queue, GAP_RUNTIME_REACHED_LATE, &runtime->process,
					  runtime->start.time_ns, runtime->start.missed_until_ns);
}

void runtime_set_start(struct dotnet_runtime *runtime, uint64_t start_ns)
{
	// A later time is that of the process's next program.
	if (runtime->start.time_ns || start_ns > runtime->start.found_ns)
		return;
	runtime->start.time_ns = start_ns;
	report_late_start(runtime);
}

void runtime_plan_start(struct dotnet_runtime *runtime)
{
	if (runtime->has_corelib || runtime->endpoint.keeper_fd >= 0)
		return;
	runtime->start.waits_on_socket = holds(runtime, app_waits_on_socket);
	runtime->wants_resume = runtime->start.waits_on_socket && runtime->shared->settings->resumes_runtimes;
}

// Managed code runs only once CoreLib is mapped. But a single-file or NativeAOT app never maps it by name.
static bool may_have_run(struct dotnet_runtime *runtime)
{
	if (runtime->has_corelib || holds(runtime, runtime_has_mapped_corelib))
		return true;
	return !runtime->held && !runtime->start.waits_on_socket && !holds(runtime, endpoint_is_expected);
}

static bool asks_event_sources(const struct provider_list *providers)
{
	for (size_t i = 0; i < providers->count; i++)
		if (!provider_is_built_in(providers->items[i].name))
			return true;
	return false;
}

void runtime_note_first_session(struct dotnet_runtime *runtime)
{
	uint64_t now_ns = clock_now_ns();
	if (may_have_run(runtime))
		runtime->start.missed_until_ns = now_ns;
	report_late_start(runtime);
	if (runtime->shared->settings->providers->count && !runtime->has_corelib &&
	    holds(runtime, app_is_aot_with_events))
		runtime_add_gap(runtime, GAP_AOT_EVENTS_WITHOUT_STACKS);
	struct reached_runtime reached = { true, true, runtime->major_version };
	if ((runtime->meters || asks_event_sources(runtime->shared->settings->providers)) &&
	    holds(runtime, app_disables_event_sources)) {
		runtime_add_gap(runtime, GAP_EVENT_SOURCES_OFF);
		runtime->shared->sourceless_count++;
		reached.has_event_sources = false;
	}
	runtime->is_attaching = !runtime->held && !runtime->start.time_ns && !runtime->start.waits_on_socket;
	queue_put_reached(runtime->shared->queue, runtime->process.pid, runtime->request.sent_ns, &reached);
}

void runtime_note_attached(struct dotnet_runtime *runtime)
{
	if (!runtime->is_attaching || runtime->phase != PHASE_ACTIVE || !runtime_is_set_up(runtime))
		return;
	runtime->is_attaching = false;
	queue_put_attached(runtime->shared->queue, runtime->process.pid, clock_now_ns());
}

void runtime_explain_silence(struct dotnet_runtime *runtime)
{
	bool has_begun =
		runtime->shared->settings->providers->count
			? runtime->has_had_events_session
			: runtime->has_had_names_session || (runtime->identified && !runtime->wants[SESSION_NAMES]);
	if (!has_begun && runtime->start.time_ns && !runtime->source.added_gaps)
		runtime_gaps_add_interval(runtime->shared->queue, GAP_RUNTIME_MISSED, &runtime->process,
					  runtime->start.time_ns, clock_now_ns());
	if (has_begun && !runtime->has_streamed && !runtime->has_corelib && !runtime->held &&
	    ((runtime->start.waits_on_socket && !runtime->shared->settings->resumes_runtimes) ||
	     holds(runtime, app_waits_on_port)) &&
	    !holds(runtime, runtime_has_mapped_corelib))
		runtime_add_gap(runtime, GAP_RUNTIME_PAUSED);
}
