// The verb `processes`.
#include <signal.h>

#include "analysis/analysis.h"
#include "analysis/pods.h"
#include "analysis/values.h"
#include "base/time_units.h"
#include "trace/metric.h"

#define DEFAULT_SHOWN_PROCESSES 60
#define MAX_LISTED_PROCESSES 10000
#define BAR_LENGTH 24
#define MAX_INDENT 20
// A copy of its parent that does more before its exec is a process of its own.
#define MAX_LAUNCH_NS (100 * NS_PER_MS)
#define MAX_LAUNCH_CPU_NS (10 * NS_PER_MS)

// One program of one pid.
struct process_node {
	const struct trace_process *process;
	struct process_node *parent, *first_child, *next_sibling;
	struct process_node *successor; // What it became by exec.
	uint64_t start_ns, end_ns, cpu_ns;
	uint64_t tree_cpu_ns; // With that of its descendants.
	size_t depth;
	bool is_launcher; // The copy of its parent between fork and exec, which counts for its successor.
	bool is_chosen, is_in_scope;
	size_t rank; // The lowest of its own and its descendants', among the processes in the scope.
};

struct process_report {
	size_t top;
	struct process_node *nodes; // By index.
	size_t count;
	bool has_cpu;
	uint64_t from_ns, to_ns;
};

static void note_cpu(void *state, const struct trace_sample *sample)
{
	((struct process_report *)state)->nodes[sample->thread->process->index].cpu_ns += sample->weight;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct process_report *report = state;
	struct metric cpu = { .kind = METRIC_CPU, .of_all_threads = true };
	report->count = trace_contents(scan->trace)->process_count;
	report->nodes = xcalloc(report->count + 1, sizeof(*report->nodes));
	report->from_ns = scan->scope->from_ns;
	report->to_ns = report->from_ns + trace_scope_duration_ns(scan->scope, scan->trace);
	report->has_cpu = trace_recorded(scan->trace, NEED_CPU, NULL) == RECORDED_YES &&
			  !(metric_is_wall_clock(scan->trace, &cpu) && trace_has_role(scan->trace, ROLE_THREAD_SAMPLE));
	if (report->has_cpu)
		metric_listen(scan, &cpu, note_cpu, report);
	return 0;
}

// The processes that began within the trace are numbered in order of their start.
static void link_nodes(struct process_report *report, const struct trace_contents *contents)
{
	CLEANUP(map_free) struct map by_pid = { 0 };
	for (size_t i = report->count; i--;) {
		struct process_node *node = &report->nodes[i];
		const struct trace_process *process = node->process = contents->processes[i];
		node->start_ns = process->life.is_new ? process->life.start_ns : process->recorded.from_ns;
		node->end_ns = MAX(process->has_ended ? process->life.end_ns : process->recorded.to_ns, node->start_ns);
		if (!process->life.is_new)
			map_put(&by_pid, process->key, node);
	}
	for (size_t i = 0; i < report->count; i++) {
		struct process_node *node = &report->nodes[i];
		const struct process_life *life = &contents->processes[i]->life;
		node->parent =
			life->parent_pid ? map_get(&by_pid, process_key(node->process->host, life->parent_pid)) : NULL;
		struct process_node *earlier = life->is_new ? map_put(&by_pid, node->process->key, node) : NULL;
		if (!earlier || earlier > node || earlier->process->life.has_status ||
		    earlier->end_ns != node->start_ns)
			continue;
		earlier->successor = node;
		node->parent = earlier->parent;
		earlier->is_launcher = earlier->parent && earlier->process->life.is_new &&
				       earlier->parent->process->program == earlier->process->program &&
				       earlier->cpu_ns < MAX_LAUNCH_CPU_NS && !earlier->process->runtime.is_reached &&
				       earlier->end_ns - earlier->start_ns < MAX_LAUNCH_NS;
		if (earlier->is_launcher) {
			node->start_ns = earlier->start_ns;
			node->cpu_ns += earlier->cpu_ns;
		}
	}
}

// Returns the nodes with each parent before its children, which are in order of their start. Those that damage has
// joined in a cycle are left out.
static struct process_node **order_nodes(struct process_report *report, size_t *ret_count)
{
	struct process_node *roots = NULL;
	for (size_t i = report->count; i--;) {
		struct process_node *node = &report->nodes[i];
		if (node->is_launcher || !node->process->pid) // The recorder's own rows, and idle CPUs.
			continue;
		while (node->parent && node->parent->is_launcher)
			node->parent = node->parent->successor;
		struct process_node **first = node->parent ? &node->parent->first_child : &roots;
		node->next_sibling = *first;
		*first = node;
	}
	struct process_node **order = xcalloc(report->count + 1, sizeof(*order));
	*ret_count = 0;
	for (struct process_node *node = roots; node;) {
		order[(*ret_count)++] = node;
		node->depth = node->parent ? node->parent->depth + 1 : 0;
		if (node->first_child) {
			node = node->first_child;
			continue;
		}
		while (node && !node->next_sibling)
			node = node->parent;
		node = node ? node->next_sibling : NULL;
	}
	return order;
}

// How much a process has to do with the recording. One that was only there has its CPU time alone.
static uint64_t weight_ns(const struct process_node *node)
{
	return MAX(node->cpu_ns, node->process->life.is_new ? node->end_ns - node->start_ns : 0);
}

static int compare_weights(const void *left, const void *right)
{
	const struct process_node *a = *(struct process_node *const *)left, *b = *(struct process_node *const *)right;
	return (weight_ns(a) < weight_ns(b)) - (weight_ns(a) > weight_ns(b)) ?: (a > b) - (a < b);
}

// A scope's processes bring their descendants. Returns how many are in it.
static size_t choose_nodes(const struct process_report *report, const struct trace_scan *scan,
			   struct process_node **order, size_t count)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	for (size_t i = 0; i < contents->thread_count; i++)
		report->nodes[contents->threads[i]->process->index].is_chosen |= scan->scope->has_thread[i];
	CLEANUP(freep) struct process_node **ranked = xcalloc(count + 1, sizeof(*ranked));
	size_t ranked_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct process_node *node = order[i];
		node->is_chosen |= node->parent && node->parent->is_chosen;
		node->is_in_scope =
			node->is_chosen && node->end_ns >= report->from_ns && node->start_ns <= report->to_ns;
		node->rank = SIZE_MAX;
		if (node->is_in_scope)
			ranked[ranked_count++] = node;
	}
	qsort(ranked, ranked_count, sizeof(*ranked), compare_weights);
	for (size_t i = 0; i < ranked_count; i++)
		ranked[i]->rank = i;
	for (size_t i = count; i--;) {
		struct process_node *node = order[i];
		node->tree_cpu_ns += node->cpu_ns;
		if (node->parent) {
			node->parent->tree_cpu_ns += node->tree_cpu_ns;
			node->parent->rank = MIN(node->parent->rank, node->rank);
		}
	}
	return ranked_count;
}

static void put_ending(struct result_value *row, const struct process_node *node)
{
	const struct process_life *life = &node->process->life;
	const char *ending = node->successor		 ? "exec"
			     : !node->process->has_ended ? "running"
			     : life->signal		 ? "signal"
							 : "exit";
	result_put(row, "ending", VALUE_TEXT(ending));
	struct result_value code = life->has_status && !life->signal ? VALUE_INTEGER(life->exit_code) : VALUE_NULL;
	result_put(row, "exitCode", code);
	result_put(row, "signal", life->signal ? VALUE_INTEGER(life->signal) : VALUE_NULL);
	const char *name = life->signal ? sigabbrev_np(life->signal) : NULL;
	result_put_text_only(row, "status",
			     name	    ? SENTENCE("SIG{}", VALUE_TEXT(name))
			     : life->signal ? SENTENCE("signal {}", VALUE_INTEGER(life->signal))
			     : node->successor || !node->process->has_ended ? VALUE_TEXT(ending)
									    : code);
}

// Its time as a bar, and its place in the tree.
static void put_line(struct result_value *row, const struct process_report *report, const struct process_node *node,
		     const char *title)
{
	double cell_ns = (double)MAX(report->to_ns - report->from_ns, 1) / BAR_LENGTH;
	size_t first =
		(size_t)MIN((double)(node->start_ns - MIN(node->start_ns, report->from_ns)) / cell_ns, BAR_LENGTH - 1);
	double end = (double)(node->end_ns - MIN(node->end_ns, report->from_ns)) / cell_ns;
	CLEANUP(buffer_free) struct buffer line = { 0 };
	for (size_t i = 0; i < BAR_LENGTH; i++)
		buffer_text(&line, i == first || (i > first && (double)i + 0.5 < end) ? "█" : ".");
	size_t depth = 0;
	for (const struct process_node *at = node->parent; at && at->is_chosen && depth < MAX_INDENT; at = at->parent)
		depth += at->is_in_scope;
	buffer_printf(&line, "  %*s%s", 2 * (int)depth, "", title);
	result_put_text_only(row, "line", VALUE_TEXT(buffer_string(&line)));
}

static struct result_value *put_process(struct result_value *list, const struct process_report *report,
					const struct process_node *node)
{
	const struct trace_process *process = node->process;
	const char *arguments = process->arguments + strspn(process->arguments, " ");
	CLEANUP(buffer_free) struct buffer title = { 0 };
	struct result_value *row = result_put(list, NULL, VALUE_RECORD);
	result_put(row, "pid", VALUE_PID(process));
	result_put_pod(row, &process->pod);
	result_put(row, "parentPid", process->life.parent_pid ? VALUE_INTEGER(process->life.parent_pid) : VALUE_NULL);
	result_put(row, "depth", VALUE_COUNT(node->depth));
	result_put(row, "name", VALUE_TEXT(process->program));
	result_put(row, "app", VALUE_TEXT(process->app));
	result_put(row, "title", process_title_value(&title, process));
	result_put(row, "arguments", VALUE_TEXT(*arguments ? arguments : NULL));
	result_put(row, "folder", VALUE_TEXT(process->folder));
	result_put(row, "startMs", process->life.is_new ? VALUE_TIME(node->start_ns) : VALUE_NULL);
	result_put(row, "endMs", process->has_ended ? VALUE_TIME(node->end_ns) : VALUE_NULL);
	result_put(row, "durationMs", VALUE_TIME(node->end_ns - node->start_ns));
	result_put(row, "cpuMs", report->has_cpu ? VALUE_TIME(node->cpu_ns) : VALUE_NULL);
	result_put(row, "treeCpuMs", report->has_cpu ? VALUE_TIME(node->tree_cpu_ns) : VALUE_NULL);
	put_ending(row, node);
	put_line(row, report, node, buffer_string(&title));
	return row;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	static const struct result_column columns[] = {
		{ "startMs", "Start", 10 },
		{ "durationMs", "Duration", 10 },
		{ "cpuMs", "CPU", 10 },
		{ "treeCpuMs", "With children", 14 },
		{ "status", "Exit", 8 },
		{ "pid", "PID", 8 },
		{ "line", "When, and which process", 0 },
		{ 0 },
	};
	(void)err;
	struct process_report *report = state;
	link_nodes(report, trace_contents(scan->trace));
	size_t count, limit = report->top ?: DEFAULT_SHOWN_PROCESSES;
	CLEANUP(freep) struct process_node **order = order_nodes(report, &count);
	size_t scope_count = choose_nodes(report, scan, order, count);
	result_rests_on(result, scope_count, "processes", 0);

	struct result_value *list = result_put(&result->root, "processes", VALUE_LIST);
	struct result_value *shown = result_put_text_only(&result->root, "shown", VALUE_LIST);
	bool lacks_status = false;
	for (size_t i = 0; i < count; i++) {
		const struct process_node *node = order[i];
		if (!node->is_in_scope || node->rank >= MAX(limit, MAX_LISTED_PROCESSES))
			continue;
		const struct result_value *row = put_process(list, report, node);
		if (node->rank < limit)
			result_put(shown, NULL, *row);
		lacks_status |= node->process->has_ended && !node->successor && !node->process->life.has_status;
	}
	result_put(&result->root, "processesLeftOut", VALUE_COUNT(scope_count - list->item_count));
	if (!report->has_cpu)
		result_warn(result, VALUE_TEXT("CPU time was not recorded. --on-cpu records it."));
	if (lacks_status)
		result_warn(result, VALUE_TEXT("Some exit statuses are unknown. Only a recording with BPF has them."));
	result_show_table(result, shown, columns, SIZE_MAX);
	if (shown->item_count < scope_count)
		result_show_line(result, SENTENCE("  ... and {} more that took less time; --top 0 lists all",
						  VALUE_COUNT(scope_count - shown->item_count)));
	return 0;
}

static void release(void *state)
{
	free(((struct process_report *)state)->nodes);
}

static const struct analysis_parameter parameters[] = {
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N",
	  "Only the processes that took longest (60), with their ancestors; 0 for all",
	  offsetof(struct process_report, top) },
	{ 0 },
};

const struct analysis processes_analysis = {
	.name = "processes",
	.description = "Shows the tree of processes on the clock: start, duration, CPU time and exit status.",
	.parameters = parameters,
	.state_size = sizeof(struct process_report),
	.begin = begin,
	.finish = finish,
	.release = release,
};
