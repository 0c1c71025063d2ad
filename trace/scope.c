#include "trace/scope.h"

#include "base/sorted.h"
#include "base/text.h"
#include "events/pod_path.h"
#include "trace/model.h"
#include "trace/needs.h"
#include "trace/request_scope.h"
#include "trace/root_scope.h"
#include "trace/route_estimate.h"

static bool names_task(const char *wanted, uint64_t id, const char *name)
{
	char *end;
	bool is_id = *wanted >= '0' && *wanted <= '9' && strtoull(wanted, &end, 10) == id && !*end;
	return is_id || (*name && strcasecmp(wanted, name) == 0);
}

// A trace without command lines does not say which assembly `dotnet` runs, so there any of them will do.
static bool names_process(const struct task_process *task, const char *wanted)
{
	const struct trace_process *process = &task->process;
	return names_task(wanted, process->pid, process->name) || names_task(wanted, process->pid, process->program) ||
	       (!process->command_line && strcmp(process->name, "dotnet") == 0 &&
		process_code_has_assembly(&task->code, wanted));
}

static int fail_to_match(const char *what, const struct nearest_name *nearest, struct error *err)
{
	error_say(err, ERROR_INPUT, -ESRCH, "the trace has no %s '%s'", what, nearest->typed);
	if (nearest->best)
		error_advise(err, "Did you mean '%s'?", nearest->best);
	else
		error_advise(err, "rec-trace report lists the processes and threads.");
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
	if (options->from_ns > contents->duration_ns) {
		error_say(err, ERROR_INPUT, -ERANGE, "--time starts after the trace's end, which is at %.3f s",
			  (double)contents->duration_ns / NS_PER_S);
		error_advise(err, "Times count from the trace's start, in seconds unless they have a unit.");
		return -ERANGE;
	}

	int rc = options->pod ? check_pod(contents, options->pod, err) : 0;
	if (rc < 0)
		return rc;

	struct nearest_name near_process = { .typed = options->process }, near_thread = { .typed = options->thread };
	bool any_process = false, any_thread = false;
	for (size_t i = 0; i < contents->thread_count; i++) {
		const struct trace_thread *thread = contents->threads[i];
		const struct trace_process *process = thread->process;
		if (!is_in_pod(process, options->pod))
			continue;
		bool in_process =
			!options->process || names_process(trace->tasks.processes[process->index], options->process);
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
		return fail_to_match(options->pod ? "process in that pod called" : "process", &near_process, err);
	if (options->thread && !any_thread)
		return fail_to_match(options->process ? "thread in that process called" : "thread", &near_thread, err);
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
	size_t first = COUNT_UP_TO(scope->stretches, scope->stretch_count, to_ns, start_ns);
	uint64_t overlap_ns = 0;
	for (size_t i = first; i < scope->stretch_count && scope->stretches[i].from_ns < end_ns; i++)
		overlap_ns += MIN(end_ns, scope->stretches[i].to_ns) - MAX(start_ns, scope->stretches[i].from_ns);
	return overlap_ns;
}

uint64_t trace_scope_covered_ns(const struct trace_scope *scope, const struct trace *trace)
{
	return scope->stretch_count ? trace_scope_overlap_ns(scope, 0, UINT64_MAX)
				    : trace_scope_duration_ns(scope, trace);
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
