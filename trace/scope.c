#include "trace/scope.h"

#include "base/text.h"
#include "events/pod_path.h"
#include "trace/model.h"
#include "trace/needs.h"
#include "trace/request_scope.h"
#include "trace/root_scope.h"
#include "trace/route_estimate.h"
#include "trace/time_scope.h"

static bool names_task(const char *wanted, uint64_t id, const char *name)
{
	char *end;
	bool is_id = *wanted >= '0' && *wanted <= '9' && strtoull(wanted, &end, 10) == id && !*end;
	return is_id || (*name && strcasecmp(wanted, name) == 0);
}

// A trace without command lines does not say which assembly `dotnet` runs, so there any of them will do.
static bool has_name(struct trace *trace, const struct trace_process *process, const char *wanted)
{
	return names_task(wanted, process->pid, process->name) || names_task(wanted, process->pid, process->program) ||
	       (!process->command_line && !process->app && strcmp(process->name, "dotnet") == 0 &&
		process_code_has_assembly(
			model_code_of(trace, trace->tasks.processes[process->index]->first_file, process), wanted));
}

static bool names_process(struct trace *trace, const struct trace_process *process, const char *wanted)
{
	const char *at = strrchr(wanted, '@');
	if (has_name(trace, process, wanted))
		return true;
	// A pid means a process only within one boot.
	bool is_pid = at && wanted + strspn(wanted, "0123456789") == at;
	if (!at ||
	    !(is_pid ? strcasecmp(process->host->name, at + 1) == 0 : trace_host_is_named(process->host, at + 1)))
		return false;
	CLEANUP(freep) char *name = xstrndup(wanted, at - wanted);
	return has_name(trace, process, name);
}

int trace_fail_to_match(const char *what, const struct nearest_name *nearest, struct error *err)
{
	error_say(err, ERROR_INPUT, -ESRCH, "the trace has no %s '%s'", what, nearest->typed);
	if (nearest->best)
		error_advise(err, "Did you mean '%s'?", nearest->best);
	else
		error_advise(err, strcmp(what, "host") == 0 ? "rec-trace info lists the hosts."
							    : "rec-trace report lists the processes and threads.");
	return -ESRCH;
}

static bool is_in_pod(const struct trace_process *process, const char *pattern)
{
	return !pattern || (process->pod.path && pod_pattern_matches(pattern, process->pod.path));
}

static int check_pod(const struct trace_contents *contents, const char *pattern, struct error *err)
{
	int rc = pod_pattern_check(pattern, err);
	if (rc < 0)
		return rc;
	CLEANUP(freep) const char **paths = xcalloc(contents->process_count + 1, sizeof(*paths));
	size_t count = 0;
	for (size_t i = 0; i < contents->process_count; i++) {
		if (is_in_pod(contents->processes[i], pattern))
			return 0;
		if (contents->processes[i]->pod.path)
			paths[count++] = contents->processes[i]->pod.path;
	}
	error_say(err, ERROR_INPUT, -ESRCH, "the trace has no process in a pod '%s'", pattern);
	if (count)
		pod_pattern_advise(pattern, paths, count, err);
	else
		error_advise(err,
			     "It names no pod. The recorder needs the node's /var/log/pods and /var/log/containers.");
	return -ESRCH;
}

int trace_scope_resolve(struct trace_scope *scope, struct trace *trace, const struct scope_options *options,
			struct error *err)
{
	const struct trace_contents *contents = &trace->contents;
	*scope = (struct trace_scope){ options->from_ns, options->to_ns ?: UINT64_MAX,
				       xcalloc(contents->thread_count + 1, sizeof(*scope->has_thread)),
				       .options = *options };
	if (options->host && !trace_host_is_named(contents->hosts[0], options->host))
		return trace_fail_to_match("host", &(struct nearest_name){ .typed = options->host }, err);
	int rc = scope_select_times(scope, trace, err);
	if (rc < 0)
		return rc;

	rc = options->pod ? check_pod(contents, options->pod, err) : 0;
	if (rc < 0)
		return rc;

	CLEANUP(freep) bool *is_named = xcalloc(contents->process_count + 1, sizeof(*is_named));
	for (size_t i = 0; i < contents->process_count; i++)
		is_named[i] = !options->process || names_process(trace, contents->processes[i], options->process);
	struct nearest_name near_process = { .typed = options->process }, near_thread = { .typed = options->thread };
	bool any_process = false, any_thread = false;
	for (size_t i = 0; i < contents->thread_count; i++) {
		const struct trace_thread *thread = contents->threads[i];
		const struct trace_process *process = thread->process;
		if (!is_in_pod(process, options->pod))
			continue;
		bool in_process = is_named[process->index];
		bool is_thread = !options->thread || names_task(options->thread, thread->tid, thread->name);
		if (!in_process && *process->name) {
			nearest_name_offer(&near_process, process->name);
			nearest_name_offer(&near_process, process->program);
		} else if (in_process && !is_thread && *thread->name) {
			nearest_name_offer(&near_thread, thread->name);
		}
		scope->has_thread[i] = in_process && is_thread;
		any_process |= in_process;
		any_thread |= scope->has_thread[i];
	}
	if (options->process && !any_process)
		return trace_fail_to_match(options->pod ? "process in that pod called" : "process", &near_process, err);
	if (options->thread && !any_thread)
		return trace_fail_to_match(options->process ? "thread in that process called" : "thread", &near_thread,
					   err);
	scope_find_recorded_times(scope, trace);
	rc = options->route || options->trace_id ? scope_select_requests(scope, trace, err) : 0;
	if ((rc == -ESRCH || rc == -ENODATA) && !options->route && trace_has_events(trace, NEED_SPANS)) {
		free(TAKE(scope->has_request));
		scope->has_trace_id = true;
		// Where there are requests, what they say of an unknown id helps more.
		rc = scope_select_activities(scope, trace, trace_requests(trace)->count ? &(struct error){ 0 } : err);
	} else if (rc == 0 && options->activity) {
		rc = scope_select_activities(scope, trace, err);
	}
	return rc == 0 && (options->root || options->benchmark) ? scope_select_root(scope, trace, err) : rc;
}

bool trace_scope_has_event(const struct trace_scope *scope, struct trace *trace, const struct trace_event *event)
{
	if (!scope->has_thread[event->thread->index] ||
	    (scope->activities.count && !scope_activities_hold(scope, trace, event)))
		return false;
	if (!scope->has_request)
		return true;
	const struct trace_request *request = trace_request_of(trace, event);
	return request ? scope->has_request[request->index]
		       : scope->estimate && route_estimate_picks(scope->estimate, event);
}

void trace_scope_free(struct trace_scope *scope)
{
	free(TAKE(scope->has_thread));
	free(TAKE(scope->has_request));
	route_estimate_destroy(TAKE(scope->estimate));
	activity_spans_free(&scope->activities);
	scope_root_destroy(TAKE(scope->root));
	free(TAKE(scope->stretches));
	free(TAKE(scope->recorded));
	free(TAKE(scope->notices));
}

bool *trace_scope_processes(const struct trace_scope *scope, const struct trace *trace)
{
	const struct trace_contents *contents = trace_contents(trace);
	bool *has_process = xcalloc(contents->process_count + 1, sizeof(*has_process));
	for (size_t i = 0; i < contents->thread_count; i++)
		has_process[contents->threads[i]->process->index] |= scope->has_thread[i];
	return has_process;
}

uint64_t trace_scope_duration_ns(const struct trace_scope *scope, const struct trace *trace)
{
	return MIN(scope->to_ns, trace->contents.duration_ns) - scope->from_ns;
}

uint64_t trace_scope_overlap_ns(const struct trace_scope *scope, uint64_t start_ns, uint64_t end_ns)
{
	return stretches_overlap_ns(scope->stretches, scope->stretch_count, start_ns, end_ns);
}

uint64_t trace_scope_recorded_ns(const struct trace_scope *scope)
{
	return stretches_overlap_ns(scope->recorded, scope->recorded_count, scope->from_ns, scope->to_ns);
}

uint64_t trace_scope_process_ns(const struct trace_scope *scope, const struct trace_process *process)
{
	return stretches_overlap_ns(process->host->stretches, process->host->stretch_count,
				    MAX(scope->from_ns, process->recorded.from_ns),
				    MIN(scope->to_ns, process->recorded.to_ns));
}

uint64_t trace_scope_covered_ns(const struct trace_scope *scope, const struct trace *trace, unsigned needs)
{
	return scope->stretch_count ? trace_scope_overlap_ns(scope, 0, UINT64_MAX)
				    : trace_scope_ns_with(scope, trace, needs);
}

bool trace_scope_clip(const struct trace_scope *scope, uint64_t *start_ns, uint64_t *end_ns)
{
	if (*start_ns >= scope->to_ns || (*start_ns < scope->from_ns && *end_ns <= scope->from_ns))
		return false;
	if (scope->stretch_count && !trace_scope_overlap_ns(scope, *start_ns, MAX(*end_ns, *start_ns + 1)))
		return false;
	*start_ns = MAX(*start_ns, scope->from_ns);
	*end_ns = MIN(*end_ns, scope->to_ns);
	return true;
}
