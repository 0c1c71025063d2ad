#include "trace/time_scope.h"

#include "trace/file_set.h"
#include "trace/model.h"

#define OWN_NOTICES 2

PRINTF(3, 4) static void add_notice(struct trace_scope *scope, struct trace *trace, const char *format, ...)
{
	CLEANUP(freep) char *text = FORMAT_ARGUMENTS(format);
	scope->notices[scope->notice_count++] = trace_keep_text(trace, text);
}

static int place_clock(struct trace_scope *scope, struct trace *trace, struct error *err)
{
	const struct trace_contents *contents = &trace->contents;
	struct scope_options *options = &scope->options;
	uint64_t start_ns = contents->start_unix_ns, end_ns = start_ns + contents->duration_ns;
	struct clock_span span = trace->clock_span, earlier;
	if (contents->is_set ? span.from_ns > end_ns
			     : !start_ns || !clock_range_meets(&options->clock, start_ns, end_ns, &span))
		return fail_to_meet_clock(&options->clock, start_ns, end_ns, err);
	scope->clock_span = span;
	scope->from_ns = options->from_ns = span.from_ns - MIN(start_ns, span.from_ns);
	options->to_ns = span.to_ns == UINT64_MAX ? 0 : span.to_ns - start_ns;
	scope->to_ns = options->to_ns ?: UINT64_MAX;
	uint64_t earliest_ns = contents->is_set ? trace->earliest_unix_ns : start_ns;
	if (!clock_range_has_date(&options->clock) && span.from_ns > earliest_ns &&
	    clock_range_meets(&options->clock, earliest_ns, span.from_ns - 1, &earlier))
		add_notice(scope, trace,
			   "The trace has several days, and this is the last with that time. For another, "
			   "put its date before the time.");
	return 0;
}

int scope_select_times(struct trace_scope *scope, struct trace *trace, struct error *err)
{
	const struct trace_contents *contents = &trace->contents;
	struct scope_options *options = &scope->options;
	scope->notices = xcalloc(contents->notice_count + OWN_NOTICES, sizeof(*scope->notices));
	for (size_t i = 0; i < contents->notice_count; i++)
		scope->notices[scope->notice_count++] = contents->notices[i];
	bool is_within = options->from_ns <= contents->duration_ns;
	if (options->clock_may_be_durations && !contents->is_set && is_within)
		options->clock = (struct clock_range){ 0 };
	if (clock_range_is_given(&options->clock)) {
		int rc = place_clock(scope, trace, err);
		if (rc == 0 || !options->clock_may_be_durations || contents->is_set)
			return rc;
	}
	if (is_within)
		return 0;
	error_say(err, ERROR_INPUT, -ERANGE, "--time starts after the trace's end, which is at %.3f s",
		  (double)contents->duration_ns / NS_PER_S);
	error_advise(err, "Times count from the trace's start, in seconds unless they have a unit.");
	return -ERANGE;
}

static void notice_holes(struct trace_scope *scope, struct trace *trace, const bool *has_host)
{
	const struct trace_contents *contents = &trace->contents;
	const struct trace_host *longest_host = NULL;
	struct time_stretch longest = { 0 };
	size_t count = 0;
	for (size_t i = 0; i < contents->host_count; i++) {
		const struct trace_host *host = contents->hosts[i];
		for (size_t j = 1; has_host[i] && j < host->stretch_count; j++) {
			struct time_stretch hole = { MAX(host->stretches[j - 1].to_ns, scope->from_ns),
						     MIN(host->stretches[j].from_ns, scope->to_ns) };
			count += hole.from_ns < hole.to_ns;
			if (hole.from_ns < hole.to_ns && hole.to_ns - hole.from_ns > longest.to_ns - longest.from_ns) {
				longest = hole;
				longest_host = host;
			}
		}
	}
	if (!longest_host)
		return;
	CLEANUP(freep) char *others = count > 1 ? xasprintf(", the longest of %zu such holes", count) : xstrdup("");
	struct clock_text from = clock_text_plain(contents->start_unix_ns + longest.from_ns, &scope->options.clock),
			  to = clock_text_plain(contents->start_unix_ns + longest.to_ns, &scope->options.clock);
	add_notice(scope, trace,
		   "No file of %s covers %s to %s%s. Rates are over the recorded time, and what was open then has no "
		   "known end.",
		   longest_host->name, from.text, clock_text_after(&from, &to), others);
}

struct time_list {
	struct time_stretch *items;
	size_t count, capacity;
};

static void add_overlap(struct time_list *list, struct time_stretch a, struct time_stretch b)
{
	struct time_stretch part = { MAX(a.from_ns, b.from_ns), MIN(a.to_ns, b.to_ns) };
	if (part.from_ns < part.to_ns)
		*ARRAY_PUSH(list->items, list->count, list->capacity) = part;
}

static void add_times(struct time_list *list, const struct trace *trace, const struct trace_host *host,
		      struct time_stretch wanted, unsigned needs)
{
	bool is_by_file = needs & trace->switched_needs;
	for (size_t i = 0; !is_by_file && i < host->stretch_count; i++)
		add_overlap(list, host->stretches[i], wanted);
	for (size_t i = 0; is_by_file && i < host->file_count; i++) {
		const struct model_file *file = &trace->hosts[host->index]->files[i];
		if (file->needs & needs)
			add_overlap(list, (struct time_stretch){ file->file.start_ns, file->file.end_ns }, wanted);
	}
	list->count = stretches_join(list->items, list->count);
}

// `has_host` may be NULL.
static struct time_list find_times(const struct trace_scope *scope, const struct trace *trace, unsigned needs,
				   bool *has_host)
{
	const struct trace_contents *contents = &trace->contents;
	bool has_all = !contents->is_set || (!scope->options.pod && !scope->options.process && !scope->options.thread);
	CLEANUP(freep) bool *has_process = trace_scope_processes(scope, trace);
	struct time_list list = { 0 };
	for (size_t i = 0; i < (has_all ? contents->host_count : contents->process_count); i++) {
		if (!has_all && !has_process[i])
			continue;
		const struct trace_host *host = has_all ? contents->hosts[i] : contents->processes[i]->host;
		if (has_host)
			has_host[host->index] = true;
		add_times(&list, trace, host,
			  has_all ? (struct time_stretch){ 0, UINT64_MAX } : contents->processes[i]->recorded, needs);
	}
	return list;
}

void scope_find_recorded_times(struct trace_scope *scope, struct trace *trace)
{
	CLEANUP(freep) bool *has_host = xcalloc(trace->contents.host_count, sizeof(*has_host));
	struct time_list list = find_times(scope, trace, 0, has_host);
	scope->recorded = list.items;
	scope->recorded_count = list.count;
	notice_holes(scope, trace, has_host);
}

struct time_stretch *trace_scope_times_with(const struct trace_scope *scope, const struct trace *trace, unsigned needs,
					    size_t *ret_count)
{
	struct time_list list = find_times(scope, trace, needs, NULL);
	*ret_count = list.count;
	return list.items;
}

static uint64_t take_length_ns(struct time_list list, const struct trace_scope *scope)
{
	uint64_t length_ns = stretches_overlap_ns(list.items, list.count, scope->from_ns, scope->to_ns);
	free(list.items);
	return length_ns;
}

uint64_t trace_scope_ns_with(const struct trace_scope *scope, const struct trace *trace, unsigned needs)
{
	return take_length_ns(find_times(scope, trace, needs, NULL), scope);
}

uint64_t trace_scope_process_ns_with(const struct trace_scope *scope, const struct trace *trace,
				     const struct trace_process *process, unsigned needs)
{
	struct time_list list = { 0 };
	add_times(&list, trace, process->host, process->recorded, needs);
	return take_length_ns(list, scope);
}
