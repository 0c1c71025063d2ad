// spans: count, errors, latency, own time and CPU by name or by a field; the slowest as trees; and those still open.
#include "analysis/command.h"
#include "analysis/longest.h"
#include "analysis/request_values.h"
#include "analysis/span_stats.h"
#include "base/compare.h"
#include "base/text.h"
#include "trace/sampling.h"

#define DEFAULT_TREES 3 // In text. JSON has DEFAULT_ROW_LIMIT.
#define DEFAULT_JSON_GROUPS 200
#define MAX_TREES 1000
#define MAX_TREE_ROWS 40
#define MAX_DETAIL_SIZE 120
#define MAX_BRANCHES 8
#define LEAST_BRANCH_SHARE 50 // One in so many, of its tree's root.

struct spans_report {
	size_t top;
	const char *by;
	struct span_stats stats;
	struct map node_pids; // Of MSBuild's nodes that an earlier build had left.
	const struct trace_scan *scan;
	bool has_several_processes;

	// Of the tree that is being put.
	struct result_value *rows; // NULL if text leaves it out.
	size_t row_count;
	uint64_t root_ns;
};

// Spans with one parent and title, or with parents that are one branch.
struct span_branch {
	const struct trace_span **spans;
	size_t count;
	uint64_t total_ns;
};

static const struct span_figures *figures_of(const struct spans_report *report, const struct trace_span *span)
{
	return &report->stats.figures[span - report->stats.tree.items];
}

static void put_groups(const struct spans_report *report, struct result *result)
{
	const struct span_stats *stats = &report->stats;
	struct result_value *table = result_put(&result->root, "spans", VALUE_LIST);
	bool has_several_sources = false;
	for (size_t i = 0; i < stats->group_count; i++)
		has_several_sources |= stats->groups[i]->source != stats->groups[0]->source;
	for (size_t i = 0; i < MIN(stats->group_count, report->top ?: DEFAULT_JSON_GROUPS); i++) {
		const struct span_group *group = stats->groups[i];
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "name", VALUE_TEXT(group->name));
		result_put(row, "source", VALUE_TEXT(group->source));
		result_put(row, "count", VALUE_COUNT(group->count));
		result_put(row, "errors", group->has_outcomes ? VALUE_COUNT(group->error_count) : VALUE_NULL);
		result_put(row, "open", VALUE_COUNT(group->open_count));
		result_put_spread(row, &group->duration);
		result_put(row, "totalMs", VALUE_TIME(group->total_ns));
		result_put(row, "selfMs", VALUE_TIME(group->own_ns));
		result_put(row, "cpuMs", group->lacks_cpu ? VALUE_NULL : VALUE_TIME(group->cpu_ns));
		result_put(row, "selfCpuMs", group->lacks_cpu ? VALUE_NULL : VALUE_TIME(group->own_cpu_ns));
		result_put_text_only(row, "title",
				     has_several_sources && group->source && !report->by
					     ? SENTENCE("{}  ({})", VALUE_TEXT(group->name), VALUE_TEXT(group->source))
					     : VALUE_TEXT(group->name));
	}
	table->number = stats->group_count - table->item_count;
	const struct result_column columns[] = { { "count", "Count", 8 },
						 { "errors", "Errors", 7 },
						 { "p50Ms", "p50", 9 },
						 { "p99Ms", "p99", 9 },
						 { "totalMs", "In all", 9 },
						 { "selfMs", "Own time", 9 },
						 { "cpuMs", "CPU", 9 },
						 { "title", report->by ? "Value" : "Span", 0 },
						 { 0 } };
	result_show_table(result, table, columns, report->top ?: DEFAULT_ROW_LIMIT);
}

static int compare_titles(const void *left, const void *right)
{
	const struct trace_span *a = *(struct trace_span *const *)left, *b = *(struct trace_span *const *)right;
	return strcmp(a->name, b->name) ?: strcmp(a->detail ?: "", b->detail ?: "") ?: strcmp(a->source, b->source);
}

static int compare_branches(const void *left, const void *right)
{
	const struct span_branch *a = left, *b = right;
	return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns) ?: compare_titles(a->spans, b->spans);
}

// Returns their count, the longest first. Both arrays are new, and the branches point into the spans.
static size_t find_branches(const struct spans_report *report, const struct span_branch *parent,
			    const struct trace_span ***ret_spans, struct span_branch **ret_branches)
{
	const struct span_stats *stats = &report->stats;
	const struct trace_span **spans = NULL;
	size_t count = 0, capacity = 0, branch_count = 0, branch_capacity = 0;
	for (size_t i = 0; i < parent->count; i++)
		for (uint32_t child = figures_of(report, parent->spans[i])->first_child; child != NO_SPAN;
		     child = stats->figures[child].next_sibling)
			*ARRAY_PUSH(spans, count, capacity) = &stats->tree.items[child];
	if (!count)
		return 0;
	qsort(spans, count, sizeof(void *), compare_titles);
	struct span_branch *branches = NULL;
	for (size_t i = 0; i < count; i++) {
		if (!i || compare_titles(&spans[i - 1], &spans[i]) != 0)
			*ARRAY_PUSH(branches, branch_count, branch_capacity) =
				(struct span_branch){ .spans = &spans[i] };
		branches[branch_count - 1].count++;
		branches[branch_count - 1].total_ns += spans[i]->duration_ns;
	}
	qsort(branches, branch_count, sizeof(*branches), compare_branches);
	*ret_spans = spans;
	*ret_branches = branches;
	return branch_count;
}

static struct trace_id_text trace_id_text_of(const struct trace_span *span)
{
	struct trace_request request = { 0 };
	memcpy(request.trace_id, span->trace_id, TRACE_ID_SIZE);
	for (size_t i = 0; i < TRACE_ID_SIZE; i++)
		request.has_trace_id |= span->trace_id[i];
	return trace_request_id_text(&request);
}

static void show_branch(struct spans_report *report, const struct result_value *record,
			const struct span_branch *branch, size_t depth)
{
	const struct trace_span *span = branch->spans[0];
	const struct trace_process *process = span->thread->process;
	CLEANUP(buffer_free) struct buffer title = { 0 };
	buffer_printf(&title, "%*s%s", 2 * (int)depth, "", span->name);
	if (span->detail) {
		buffer_text(&title, span->id ? ": " : " ");
		text_put_valid(&title, span->detail, MAX_DETAIL_SIZE);
		buffer_text(&title, strlen(span->detail) > MAX_DETAIL_SIZE ? "..." : "");
	}
	buffer_text(&title, span->waits_for_others ? ", which waits for other projects" : "");
	if (!depth && report->has_several_processes)
		buffer_printf(&title, "  in %s (%s)", trace_process_label(process),
			      pid_text(process->host, process->pid).text);
	struct trace_id_text id = trace_id_text_of(span);
	if (!depth && *id.text)
		buffer_printf(&title, "  trace id %s", id.text);
	struct result_value *row = result_put(report->rows, NULL, VALUE_RECORD);
	for (const char *const *key = (const char *const[]){ "startMs", "durationMs", "selfMs", "cpuMs", NULL }; *key;
	     key++)
		if (result_get(record, *key))
			result_put(row, *key, *result_get(record, *key));
	if (branch->count > 1)
		result_put(row, "count", VALUE_COUNT(branch->count));
	if (result_get(record, "errors")->number)
		result_put(row, "errors", *result_get(record, "errors"));
	result_put(row, "title", VALUE_TEXT(buffer_string(&title)));
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_TREE_ROWS bounds it.
static void put_branch(struct spans_report *report, struct result_value *record, const struct span_branch *branch,
		       size_t depth)
{
	const struct trace_span *first = branch->spans[0];
	uint64_t own_ns = 0, cpu_ns = 0, error_count = 0;
	// The samples of spans that share an id are not told apart, so only their ancestors' sums are true.
	bool has_cpu = depth || !first->shares_id, has_outcomes = false;
	for (size_t i = 0; i < branch->count; i++) {
		own_ns += figures_of(report, branch->spans[i])->own_ns;
		cpu_ns += figures_of(report, branch->spans[i])->cpu_ns;
		error_count += branch->spans[i]->is_error;
		has_outcomes |= branch->spans[i]->has_outcome;
		has_cpu &= span_stats_knows_cpu(&report->stats, branch->spans[i]);
	}
	result_put(record, "name", VALUE_TEXT(first->name));
	result_put(record, "source", VALUE_TEXT(first->source));
	result_put(record, "detail", VALUE_TEXT(first->detail));
	result_put(record, "count", VALUE_COUNT(branch->count));
	result_put(record, "errors", has_outcomes ? VALUE_COUNT(error_count) : VALUE_NULL);
	result_put(record, "durationMs", VALUE_TIME(branch->total_ns));
	result_put(record, "selfMs", VALUE_TIME(own_ns));
	result_put(record, "cpuMs", has_cpu ? VALUE_TIME(cpu_ns) : VALUE_NULL);
	report->row_count++;
	if (report->rows)
		show_branch(report, record, branch, depth);

	CLEANUP(freep) const struct trace_span **spans = NULL;
	CLEANUP(freep) struct span_branch *branches = NULL;
	size_t count = find_branches(report, branch, &spans, &branches), shown = 0;
	struct result_value *children = result_put(record, "children", VALUE_LIST);
	for (; shown < count && shown < MAX_BRANCHES && report->row_count < MAX_TREE_ROWS; shown++) {
		// Among a few spans, a short one may be the one that failed.
		if (branches[shown].total_ns < report->root_ns / LEAST_BRANCH_SHARE &&
		    (count > MAX_BRANCHES / 2 || !branches[shown].spans[0]->id))
			break;
		put_branch(report, result_put(children, NULL, VALUE_RECORD), &branches[shown], depth + 1);
	}
	uint64_t other_count = 0, other_ns = 0;
	for (size_t i = shown; i < count; i++) {
		other_count += branches[i].count;
		other_ns += branches[i].total_ns;
	}
	result_put(record, "otherChildren", VALUE_COUNT(other_count));
	if (report->rows && other_count && other_ns >= report->root_ns / LEAST_BRANCH_SHARE) {
		CLEANUP(freep) char *title = xasprintf("%*s[others]", 2 * (int)depth + 2, "");
		struct result_value *row = result_put(report->rows, NULL, VALUE_RECORD);
		result_put(row, "durationMs", VALUE_TIME(other_ns));
		result_put(row, "count", VALUE_COUNT(other_count));
		result_put(row, "title", VALUE_TEXT(title));
	}
}

struct ranked_span {
	struct longest_key key;
	const struct trace_span *span;
};

static bool heads_tree(const struct spans_report *report, const struct trace_span *span, enum span_ending ending)
{
	if (span->ending != ending || !figures_of(report, span)->group)
		return false;
	const struct trace_span *parent = span->parent == NO_SPAN ? NULL : &report->stats.tree.items[span->parent];
	return report->by || !parent || parent->ending != ending || !figures_of(report, parent)->group;
}

// Returns the first; NULL if there is none. With --by, those that only wait for others would come first by their
// length.
static const struct trace_span *put_trees(struct spans_report *report, struct result *result, enum span_ending ending)
{
	const struct span_tree *tree = &report->stats.tree;
	CLEANUP(longest_free)
	struct longest longest = { sizeof(struct ranked_span),
				   .limit = MIN(report->top ?: DEFAULT_ROW_LIMIT, MAX_TREES) };
	for (const struct trace_span *span = tree->items; span < tree->items + tree->count; span++)
		if (heads_tree(report, span, ending))
			longest_add(&longest, &(struct ranked_span){ { report->by ? figures_of(report, span)->own_ns
										  : span->duration_ns,
								       span->start_ns },
								     span });
	longest_finish(&longest);

	bool is_open = ending == SPAN_OPEN;
	struct result_value *list = result_put(&result->root, is_open ? "open" : "slowest", VALUE_LIST);
	struct result_value *rows =
		result_put_text_only(&result->root, is_open ? "openRows" : "slowestRows", VALUE_LIST);
	struct ranked_span *ranked = longest.items;
	for (size_t i = 0; i < longest.count; i++) {
		const struct trace_span *span = ranked[i].span;
		struct result_value *record = result_put(list, NULL, VALUE_RECORD);
		struct trace_id_text id = trace_id_text_of(span);
		CLEANUP(freep) char *span_id = span->id ? xasprintf("%016llx", (unsigned long long)span->id) : NULL;
		result_put(record, "traceId", VALUE_TEXT(*id.text ? id.text : NULL));
		result_put(record, "spanId", VALUE_TEXT(span_id));
		result_put(record, "pid", VALUE_PID(span->thread->process));
		result_put(record, "startMs", span->began_before ? VALUE_NULL : VALUE_TIME(span->start_ns));
		result_put(record, "value", VALUE_TEXT(span->value));
		report->rows = i < (report->top ?: DEFAULT_TREES) ? rows : NULL;
		report->row_count = 0;
		report->root_ns = span->duration_ns;
		put_branch(report, record, &(struct span_branch){ &ranked[i].span, 1, span->duration_ns }, 0);
	}
	list->number = longest.added_count - longest.count;
	const struct result_column columns[] = { { "startMs", "Began at", 9 },
						 { "durationMs", is_open ? "So far" : "Took", 9 },
						 { "selfMs", "Own time", 9 },
						 { "cpuMs", "CPU", 9 },
						 { "count", "Times", 6 },
						 { "errors", "Errors", 7 },
						 { "title", is_open ? "Open at the end" : "Slowest", 0 },
						 { 0 } };
	result_show_table(result, rows, columns, SIZE_MAX);
	return longest.count ? ranked[0].span : NULL;
}

static void put_warnings(const struct spans_report *report, struct result *result)
{
	const struct span_stats *stats = &report->stats;
	const struct trace *trace = stats->tree.trace;
	const struct trace_contents *contents = trace_contents(trace);
	for (size_t i = 0; i < contents->gap_count; i++)
		if (text_starts_with(contents->gaps[i].kind, "spans-"))
			result_warn(result, VALUE_TEXT(contents->gaps[i].text));
	const char *sampling_note = trace_sampling_note(trace, NEED_REQUESTS, stats->scope);
	if (sampling_note)
		result_warn(result,
			    VALUE_TEXT("triage sampled the requests and their calls, and these figures are only "
				       "those of its windows. rec-trace requests scales them."));
	if (stats->unknown_end_count)
		result_warn(result,
			    SENTENCE("Left out, since their stops were lost or cannot be told apart: {} span{s}. "
				     "For an EventSource's, add --profile requests, which gives each an id.",
				     VALUE_COUNT(stats->unknown_end_count)));
	if (stats->tree.left_out_count)
		result_warn(result,
			    SENTENCE("The trace is too long for this report, which leaves out its last {} spans.",
				     VALUE_COUNT(stats->tree.left_out_count)));
	if (stats->doubtful_cpu_ns > stats->cpu_ns / 100)
		result_warn(result,
			    SENTENCE("{} of CPU time counts only for the spans around those that used it: .NET 10 "
				     "gave one id to spans of different names that overlapped.",
				     VALUE_TIME(stats->doubtful_cpu_ns)));
	if (stats->has_cpu && stats->group_count && stats->groups[0]->lacks_cpu)
		result_warn(result,
			    VALUE_TEXT("The CPU time of a span that changes threads takes a recording with BPF, "
				       "and with --spans or --profile requests."));
	size_t missing_count = report->node_pids.count;
	for (size_t i = 0; i < contents->process_count; i++)
		missing_count -= missing_count && map_get(&report->node_pids, contents->processes[i]->pid);
	if (missing_count)
		result_warn(result,
			    SENTENCE("The projects of {} node{s} of MSBuild are missing, which an earlier build had "
				     "left running. Record with --profile build -- COMMAND, or with --all.",
				     VALUE_COUNT(missing_count)));
}

static void put_totals(struct spans_report *report, struct result *result)
{
	const struct span_stats *stats = &report->stats;
	uint64_t count = 0, error_count = 0, open_count = 0;
	for (size_t i = 0; i < stats->group_count; i++) {
		count += stats->groups[i]->count;
		error_count += stats->groups[i]->error_count;
		open_count += stats->groups[i]->open_count;
	}
	for (size_t i = 0; i < stats->tree.count; i++)
		report->has_several_processes |=
			stats->tree.items[i].thread->process != stats->tree.items[0].thread->process;
	uint64_t earlier_count = stats->tree.startless_count;
	struct result_value *root = &result->root;
	result_put(root, "by", VALUE_TEXT(report->by));
	result_put(root, "count", VALUE_COUNT(count));
	result_put(root, "errors", VALUE_COUNT(error_count));
	result_put(root, "openCount", VALUE_COUNT(open_count));
	result_put(root, "beganBeforeCount", VALUE_COUNT(earlier_count));
	result_put(root, "cpuSamples", VALUE_COUNT(stats->sample_count));
	result_show_line(result, SENTENCE("Spans: {}, failed: {}, open at the end: {}.", VALUE_COUNT(count),
					  VALUE_COUNT(error_count), VALUE_COUNT(open_count)));
	if (earlier_count)
		result_show_line(result, SENTENCE("Spans whose start is not in the trace are left out: {}.",
						  VALUE_COUNT(earlier_count)));
	result_rests_on(result, count + open_count, "spans", 0);
}

// Appends the names that --by can take. Returns the one nearest to the given one, or NULL.
static const char *list_fields(const struct spans_report *report, struct buffer *text)
{
	const struct map *fields = &report->stats.tree.fields;
	CLEANUP(freep) const char **names = xcalloc(fields->count + 1, sizeof(*names));
	struct nearest_name nearest = { .typed = report->by ?: "" };
	size_t count = 0;
	const char *name;
	MAP_FOR_EACH(name, fields)
		names[count++] = name;
	qsort(names, count, sizeof(*names), compare_strings);
	for (size_t i = 0; i < count; i++) {
		nearest_name_offer(&nearest, names[i]);
		buffer_printf(text, "%s%s", i ? ", " : "", names[i]);
	}
	return nearest.best;
}

static void put_next(const struct spans_report *report, struct result *result, const struct trace_span *slowest)
{
	const struct span_stats *stats = &report->stats;
	const struct span_group *busiest = NULL;
	for (size_t i = 0; i < stats->group_count; i++)
		if (!stats->groups[i]->lacks_cpu && stats->groups[i]->own_cpu_ns > (busiest ? busiest->own_cpu_ns : 0))
			busiest = stats->groups[i];
	CLEANUP(freep) char *next = NULL;
	const char *words = "The slowest tasks, or with projectPath the projects";
	if (slowest && !report->by && strcmp(slowest->source, PROVIDER_BUILD) == 0) {
		next = NEXT_COMMAND(report->scan, "spans", "--by", "taskName");
	} else if (busiest && !report->by) {
		next = NEXT_COMMAND(report->scan, "report", "--activity", busiest->name, "--lines");
		words = "The code of the busiest";
	}
	result_put(&result->root, "next", VALUE_TEXT(next));
	if (next) {
		result_show_line(result, VALUE_TEXT(""));
		result_show_line(result, SENTENCE("{}: {}", VALUE_TEXT(words), VALUE_TEXT(next)));
	}
}

static int note_node(void *context, const struct trace_event *event)
{
	struct spans_report *report = context;
	if (strcmp(event->type->full_name, PROVIDER_BUILD "/NodeConnect/Stop") == 0 &&
	    trace_event_number(event, "isReused") && report->node_pids.count < MAX_SPAN_GROUPS)
		map_put(&report->node_pids, trace_event_number(event, "processId"), report);
	return 0;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	struct spans_report *report = state;
	const struct span_tree *tree = &report->stats.tree;
	report->stats.tree = (struct span_tree){ .trace = scan->trace, .field = report->by };
	int rc = span_stats_listen(&report->stats, scan, err);
	trace_scan_add(scan, (struct trace_listener){ note_node, report, ROLE_BIT(ROLE_ACTIVITY_STOP),
						      .takes_file_order = true });
	if (rc < 0 || !report->by || !tree->count)
		return rc;
	for (size_t i = 0; i < tree->count; i++)
		if (tree->items[i].value)
			return 0;
	CLEANUP(buffer_free) struct buffer names = { 0 };
	const char *nearest = list_fields(report, &names);
	error_say(err, ERROR_INPUT, -ESRCH, "no span has a field or tag '%.100s'", report->by);
	if (nearest)
		error_advise(err, "Did you mean %s?", nearest);
	else if (names.size)
		error_advise(err, "They have %s.", buffer_string(&names));
	else
		error_advise(err,
			     "They have none. Some libraries set tags only on spans that the app's tracing samples.");
	return -ESRCH;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)err;
	struct spans_report *report = state;
	report->scan = scan;
	span_stats_finish(&report->stats);
	put_totals(report, result);
	put_warnings(report, result);
	put_groups(report, result);
	const struct trace_span *slowest = put_trees(report, result, SPAN_ENDED);
	put_trees(report, result, SPAN_OPEN);
	put_next(report, result, slowest);
	return 0;
}

static void release(void *state)
{
	struct spans_report *report = state;
	span_stats_free(&report->stats);
	map_free(&report->node_pids);
}

static const struct analysis_parameter parameters[] = {
	{ "by", 0, PARAMETER_TEXT, "FIELD", "Sum by a span's tag or an event's field, such as taskName in a build",
	  offsetof(struct spans_report, by) },
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Rows in the table, and trees; 0 for all",
	  offsetof(struct spans_report, top) },
	{ 0 },
};

const struct analysis spans_analysis = {
	.name = "spans",
	.description = "Shows spans and Start/Stop pairs by name: latency, own time and CPU, and the slowest as trees.",
	.parameters = parameters,
	.needs = NEED_SPANS | NEED_ACTIVITIES,
	.reads_requests = true,
	.state_size = sizeof(struct spans_report),
	.begin = begin,
	.finish = finish,
	.release = release,
};
