#include "analysis/pods.h"

#include "base/buffer.h"

#define MAX_NAMED_PODS 3
#define MAX_LISTED_PIDS 20

void result_put_pod(struct result_value *record, const struct trace_pod *pod)
{
	if (!pod->path)
		return;
	result_put(record, "namespace", VALUE_TEXT(pod->namespace));
	result_put(record, "pod", VALUE_TEXT(pod->name));
	result_put(record, "container", VALUE_TEXT(pod->container));
}

static int compare_by_pod(const void *a, const void *b)
{
	const struct trace_process *first = *(const struct trace_process *const *)a;
	const struct trace_process *second = *(const struct trace_process *const *)b;
	return strcmp(first->pod.namespace, second->pod.namespace)	 ?:
	       strcmp(first->pod.name, second->pod.name) ?:
	       strcmp(first->pod.path, second->pod.path) ?: (first->pid > second->pid) - (first->pid < second->pid);
}

void scope_put_pods(const struct trace *trace, const struct trace_scope *scope, struct result_value *record,
		    struct result_value *words)
{
	const struct trace_contents *contents = trace_contents(trace);
	CLEANUP(freep) bool *in_scope = trace_scope_processes(scope, trace);
	CLEANUP(freep) const struct trace_process **members = xcalloc(contents->process_count + 1, sizeof(void *));
	size_t count = 0, pod_count = 0;
	bool has_others = false;
	for (size_t i = 0; i < contents->process_count; i++) {
		const struct trace_process *process = contents->processes[i];
		if (!in_scope[i] || process->life.start_ns >= scope->to_ns ||
		    (process->has_ended && process->life.end_ns < scope->from_ns))
			continue;
		if (process->pod.path)
			members[count++] = process;
		has_others |= process->pid && !process->pod.path;
	}
	if (!count)
		return;
	qsort(members, count, sizeof(void *), compare_by_pod);

	struct result_value *pods = result_put(record, "pods", VALUE_LIST), *pids = NULL;
	CLEANUP(buffer_free) struct buffer names = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct trace_pod *pod = &members[i]->pod, *last = i ? &members[i - 1]->pod : NULL;
		if ((!last || pod->namespace != last->namespace || pod->name != last->name) &&
		    pod_count++ < MAX_NAMED_PODS)
			buffer_printf(&names, "%s%s/%s", last ? ", " : "", pod->namespace, pod->name);
		if (!last || pod->path != last->path) {
			struct result_value *row = result_put(pods, NULL, VALUE_RECORD);
			result_put_pod(row, pod);
			pids = result_put(row, "pids", VALUE_LIST);
		} else if (members[i]->pid == members[i - 1]->pid) {
			continue;
		}
		if (pids->item_count < MAX_LISTED_PIDS)
			result_put(pids, NULL, VALUE_INTEGER(members[i]->pid));
		else
			pids->number++;
	}
	const char *asked = scope->options.pod;
	if (asked && strchr(asked, '/') && !strchr(asked, '*')) // Then the words have named it.
		return;
	struct result_value how = VALUE_TEXT(has_others ? "with" : "in");
	result_put(words, NULL,
		   pod_count > MAX_NAMED_PODS ? SENTENCE("{} {} pods", how, VALUE_COUNT(pod_count))
					      : SENTENCE("{} {}", how, VALUE_TEXT(buffer_string(&names))));
}
