// The events verb.
#include "cli/events.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/analysis.h"
#include "analysis/command.h"
#include "base/text.h"
#include "base/time_units.h"
#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/output.h"
#include "cli/trace_options.h"
#include "cli/values.h"
#include "cli/verbs.h"
#include "nettrace-reader/event_text.h"
#include "render/frame_names.h"
#include "render/result_output.h"
#include "render/units.h"
#include "trace/event_filter.h"
#include "trace/functions.h"
#include "trace/pair_durations.h"
#include "trace/scan.h"

#define FLUSH_SIZE (64 << 10)
#define PAGE_FRAME_SIZE 2048 // For what a page holds beside its events.

enum {
	OPTION_EVENT = 'e',
	OPTION_STACKS = 's',
	OPTION_ALL = 'a',
	OPTION_WHERE = 'w',
	OPTION_LIMIT = 'n',
	OPTION_SKIP = OPTION_VERB_FIRST,
	OPTION_MIN_DURATION,
	OPTION_MAX_DURATION,
};

struct listing {
	struct trace_options trace;
	const char **patterns;
	size_t pattern_count, pattern_capacity;
	bool stacks, all;
	struct event_filter filter;
	const char *min_duration, *max_duration; // As typed.
	struct pair_durations durations;
	uint64_t skip, limit;
	size_t page_size; // 0 for a stream of lines.

	struct scoped_trace input;
	bool *wanted;	// By type index.
	uint64_t count; // Of the events that match, on this page or not.
	struct buffer out;
	struct error *err;
};

static void put_line_of(const struct trace_event *event, const struct trace_stack *stack,
			const struct pair_duration *duration, struct buffer *out)
{
	const struct trace_process *process = event->thread->process;
	buffer_printf(out, "%4" PRIu64 ".%06" PRIu64 " ", event->time_ns / NS_PER_S,
		      event->time_ns % NS_PER_S / NS_PER_US);
	text_put_printable(out, *process->name ? trace_process_label(process) : "-");
	buffer_printf(out, " %" PRIu32 "/%" PRIu64 "%s", process->pid, event->thread->tid,
		      process->host->label ? "@" : "");
	text_put_printable(out, process->host->label ?: "");
	buffer_u8(out, ' ');
	bool is_runtime = strcmp(event->type->provider, PROVIDER_RUNTIME) == 0;
	text_put_printable(out, is_runtime ? event->type->name : event->type->full_name);
	event_text_fields(out, &event->description->schema, event->payload);
	if (duration)
		buffer_printf(out, " (%s%s)", duration->is_unfinished ? "unfinished after " : "",
			      format_duration(duration->ns).text);
	buffer_u8(out, '\n');
	for (; stack; stack = stack->caller) {
		buffer_text(out, "        at ");
		const char *title = trace_frame_title(stack->frame);
		CLEANUP(freep) char *own_title = xstrndup(title, title_own_end(title) - title);
		text_put_printable(out, own_title);
		buffer_text(out, stack->frame->is_inlined ? " (inlined)" : "");
		buffer_text(out, stack->is_inferred ? INFERRED_MARK : "");
		if (stack->frame->line) {
			buffer_text(out, "  ");
			text_put_printable(out, path_file_name(stack->frame->file));
			buffer_printf(out, ":%" PRIu32, stack->frame->line);
		}
		buffer_u8(out, '\n');
	}
}

static void put_guid(struct json *json, const char *key, const uint8_t *guid)
{
	if (!guid)
		return;
	char text[GUID_TEXT_SIZE];
	event_text_guid(text, guid);
	json_string(json, key, text);
}

static void put_stack(struct json *json, const struct trace_stack *stack)
{
	bool has_lines = false;
	CLEANUP(buffer_free) struct buffer marked = { 0 };
	json_begin_array(json, "stack");
	for (const struct trace_stack *node = stack; node; node = node->caller) {
		has_lines |= node->frame->line != 0;
		if (!node->frame->is_inlined)
			json_string(json, NULL,
				    node->is_inferred ? inferred_frame_text(&marked, node->frame->text)
						      : node->frame->text);
	}
	json_end_array(json);
	if (!has_lines)
		return;
	json_begin_array(json, "frames");
	for (; stack; stack = stack->caller) {
		const struct trace_frame *frame = stack->frame;
		json_begin_object(json, NULL);
		json_string(json, "module", frame->module);
		json_string(json, "function", frame->function);
		json_string(json, "shortName", trace_frame_joined(frame)->short_name);
		if (frame->line) {
			json_string(json, "file", frame->file);
			json_unsigned(json, "line", frame->line);
		} else {
			json_null(json, "file");
			json_null(json, "line");
		}
		json_bool(json, "inlined", frame->is_inlined);
		if (stack->is_inferred)
			json_bool(json, "inferred", true);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_json_of(const struct trace_event *event, const struct trace_stack *stack,
			const struct pair_duration *duration, struct buffer *out)
{
	struct json json = { .out = out };
	json_begin_object(&json, NULL);
	json_scaled(&json, "ms", event->time_ns, MS_DECIMALS);
	json_unsigned(&json, "pid", event->thread->process->pid);
	if (event->file->host->label)
		json_string(&json, "host", event->file->host->label);
	json_unsigned(&json, "tid", event->thread->tid);
	json_string(&json, "process", event->thread->process->program);
	if (event->thread->process->app)
		json_string(&json, "app", event->thread->process->app);
	if (event->thread->process->pod.path) {
		json_string(&json, "namespace", event->thread->process->pod.namespace);
		json_string(&json, "pod", event->thread->process->pod.name);
		json_string(&json, "container", event->thread->process->pod.container);
	}
	json_string(&json, "thread", event->thread->name);
	if (event->raw->cpu != NETTRACE_NO_CPU)
		json_unsigned(&json, "cpu", event->raw->cpu);
	if (event->raw->is_late)
		json_bool(&json, "late", true);
	json_string(&json, "provider", event->type->provider);
	json_string(&json, "name", event->type->name);
	if (duration)
		json_scaled(&json, "durationMs", duration->ns, MS_DECIMALS);
	if (duration && duration->is_unfinished)
		json_bool(&json, "unfinished", true);
	put_guid(&json, "activity", event->raw->activity_id);
	put_guid(&json, "relatedActivity", event->raw->related_activity_id);
	event_text_json(&json, "fields", &event->description->schema, event->payload);
	if (stack)
		put_stack(&json, stack);
	json_end_object(&json);
	buffer_u8(out, '\n');
}

static bool filters_by_duration(const struct listing *listing)
{
	return listing->min_duration || listing->max_duration;
}

static bool has_wanted_duration(const struct listing *listing, const struct trace_event *event,
				struct pair_duration *ret)
{
	if (event_own_duration(event, &ret->ns))
		return ret->ns >= listing->durations.min_ns && ret->ns <= listing->durations.max_ns;
	return pair_durations_get(&listing->durations, event, ret);
}

static int list_event(void *context, const struct trace_event *event)
{
	struct listing *listing = context;
	struct pair_duration duration = { 0 };
	if (!event_filter_passes(&listing->filter, event) ||
	    (filters_by_duration(listing) && !has_wanted_duration(listing, event, &duration)))
		return 0;
	uint64_t number = listing->count++;
	if (number < listing->skip || number - listing->skip >= listing->limit)
		return 0;
	const struct trace_stack *stack =
		listing->stacks ? trace_detailed_stack_of(listing->input.trace, event, STACK_OF_INLINES) : NULL;
	size_t size_before = listing->out.size;
	(listing->trace.json ? put_json_of : put_line_of)(event, trace_scope_cut_stack(&listing->input.scope, stack),
							  filters_by_duration(listing) ? &duration : NULL,
							  &listing->out);
	if (!listing->page_size)
		return listing->out.size >= FLUSH_SIZE ? output_flush(&listing->out, listing->err) : 0;
	listing->out.data[listing->out.size - 1] = ','; // In place of the line's end.
	if (size_before && listing->out.size + PAGE_FRAME_SIZE > listing->page_size) {
		listing->out.size = size_before;
		listing->limit = number - listing->skip;
	}
	return 0;
}

// A whole name selects only itself, although it may be a part of others.
static int want_pattern(struct listing *listing, const char *pattern, struct error *err)
{
	const struct trace_contents *contents = trace_contents(listing->input.trace);
	bool is_whole = false, found = false;
	for (size_t i = 0; i < contents->type_count; i++)
		is_whole |= trace_event_type_is_named(contents->types[i], pattern) ||
			    strcasecmp(contents->types[i]->provider, pattern) == 0;
	for (size_t i = 0; i < contents->type_count; i++) {
		const struct trace_event_type *type = contents->types[i];
		if (is_whole ? trace_event_type_is_named(type, pattern) || strcasecmp(type->provider, pattern) == 0
			     : strcasestr(type->full_name, pattern) != NULL)
			found = listing->wanted[i] = true;
	}
	if (found)
		return 0;
	error_say(err, ERROR_INPUT, -ENODATA, "the trace has no event whose name holds '%s'", pattern);
	error_advise(err, "rec-trace info lists its events.");
	return -ENODATA;
}

static int choose_types(struct listing *listing, struct error *err)
{
	const struct trace_contents *contents = trace_contents(listing->input.trace);
	listing->wanted = xcalloc(contents->type_count + 1, sizeof(*listing->wanted));
	for (size_t i = 0; i < contents->type_count && !listing->pattern_count; i++)
		listing->wanted[i] = listing->all || !contents->types[i]->is_bookkeeping;
	int rc = 0;
	for (size_t i = 0; i < listing->pattern_count && rc == 0; i++)
		rc = want_pattern(listing, listing->patterns[i], err);
	return rc;
}

static int meet_stack(void *trace, const struct trace_event *event)
{
	trace_stack_of(trace, event);
	return 0;
}

// A function's title depends on the other functions and on its callers, so this reads all the stacks beforehand.
static int name_functions(struct listing *listing, struct error *err)
{
	struct trace *trace = listing->input.trace;
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = trace, .scope = &listing->input.scope };
	trace_scan_add(&scan, (struct trace_listener){ meet_stack, trace, .types = listing->wanted,
						       .takes_file_order = true });
	int rc = trace_scan_run(&scan, err);
	if (rc == 0)
		trace_join_functions(trace);
	return rc;
}

static char *next_page_command(const struct listing *listing, const struct trace_scan *scan, uint64_t skip)
{
	CLEANUP(freep)
	char *skip_text = xasprintf("%" PRIu64, skip), *limit_text = xasprintf("%" PRIu64, listing->limit);
	const struct {
		bool is_given;
		const char *name, *value;
	} options[] = { { listing->min_duration, "--min-duration", listing->min_duration },
			{ listing->max_duration, "--max-duration", listing->max_duration },
			{ listing->stacks, "--stacks", NULL },
			{ listing->all, "--all", NULL },
			{ listing->trace.json, "--json", NULL },
			{ true, "--limit", limit_text },
			{ true, "--skip", skip_text } };
	CLEANUP(freep)
	const char **words =
		xcalloc(2 * (listing->pattern_count + listing->filter.count + ARRAY_SIZE(options)) + 1, sizeof(*words));
	const char **end = words;
	for (size_t i = 0; i < listing->pattern_count; i++) {
		*end++ = "--event";
		*end++ = listing->patterns[i];
	}
	for (size_t i = 0; i < listing->filter.count; i++) {
		*end++ = "--where";
		*end++ = listing->filter.conditions[i].text;
	}
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (options[i].is_given)
			*end++ = options[i].name;
		if (options[i].is_given && options[i].value)
			*end++ = options[i].value;
	}
	return next_command(scan, "events", words);
}

static void warn_of_unmet_conditions(const struct listing *listing, struct result *summary)
{
	for (size_t i = 0; i < listing->filter.count; i++)
		if (!listing->filter.conditions[i].was_met)
			result_warn(summary, SENTENCE("No event in the scope has the field that '{}' asks about.",
						      VALUE_TEXT(listing->filter.conditions[i].text)));
}

// On standard error, so that each line of the output is an event.
static void print_summary(const struct listing *listing, const struct trace_scan *scan)
{
	CLEANUP(result_free) struct result summary = RESULT_EMPTY;
	const struct result_value *scope = scope_describe(scan->trace, scan->scope, &summary.root);
	result_show_line(&summary, SENTENCE("Scope: {}; matching events: {}", *scope, VALUE_COUNT(listing->count)));
	uint64_t first = MIN(listing->skip, listing->count), shown = MIN(listing->count - first, listing->limit);
	if (shown && shown < listing->count)
		result_show_line(&summary,
				 SENTENCE("These are {} to {}.", VALUE_COUNT(first + 1), VALUE_COUNT(first + shown)));
	if (shown && first + shown < listing->count) {
		CLEANUP(freep) char *command = next_page_command(listing, scan, first + shown);
		result_show_line(&summary, SENTENCE("Next page: {}", VALUE_TEXT(command)));
	}
	warn_of_unmet_conditions(listing, &summary);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	result_write_text(&summary, &text);
	fputs(buffer_string(&text), stderr);
}

static int print_page(struct listing *listing, const struct trace_scan *scan, struct error *err)
{
	CLEANUP(result_free) struct result page = RESULT_EMPTY;
	uint64_t left = listing->count - MIN(listing->skip, listing->count);
	result_put(&page.root, "total", VALUE_COUNT(listing->count));
	result_put(&page.root, "skip", VALUE_COUNT(listing->skip));
	result_put(&page.root, "nextSkip",
		   left > listing->limit ? VALUE_COUNT(listing->skip + listing->limit) : VALUE_NULL);
	scope_describe(scan->trace, scan->scope, result_put(&page.root, "scope", VALUE_RECORD));
	page.damage = trace_contents(scan->trace)->warning;
	result_warn_of_loss(&page, scan->trace);
	result_warn_of_scope(&page, scan->scope);
	warn_of_unmet_conditions(listing, &page);
	CLEANUP(buffer_free) struct buffer out = { 0 };
	result_write_json(&page, &out);
	out.size -= strlen("}\n");
	listing->out.size -= listing->out.size > 0; // The last comma.
	buffer_printf(&out, ",\"events\":[%s]}\n", buffer_string(&listing->out));
	return output_flush(&out, err);
}

static int run(struct listing *listing, struct error *err)
{
	listing->trace.scope.lists_events = true;
	int rc = trace_options_open(&listing->trace, &listing->input, err);
	if (rc == 0)
		rc = choose_types(listing, err);
	if (rc == 0 && listing->stacks)
		rc = name_functions(listing, err);
	if (rc == 0 && filters_by_duration(listing))
		rc = pair_durations_find(&listing->durations, listing->input.trace, &listing->input.scope, err);
	if (rc < 0)
		return rc;
	print_warnings(&listing->input);
	CLEANUP(trace_scan_free)
	struct trace_scan scan = { .trace = listing->input.trace, .scope = &listing->input.scope };
	trace_scan_add(&scan,
		       (struct trace_listener){ list_event, listing, .types = listing->wanted, .follows_root = true });
	if (listing->page_size)
		return trace_scan_run(&scan, err) ?: print_page(listing, &scan, err);
	rc = trace_scan_run(&scan, err) ?: output_flush(&listing->out, err);
	bool selects =
		listing->filter.count || filters_by_duration(listing) || listing->skip || listing->limit != UINT64_MAX;
	if (rc == 0 && (selects || isatty(STDERR_FILENO)))
		print_summary(listing, &scan);
	return rc;
}

static int handle(void *context, int key, const char *value, struct error *err)
{
	struct listing *listing = context;
	if (key == OPTION_EVENT)
		*ARRAY_PUSH(listing->patterns, listing->pattern_count, listing->pattern_capacity) = value;
	else if (key == OPTION_STACKS)
		listing->stacks = true;
	else if (key == OPTION_ALL)
		listing->all = true;
	else if (key == OPTION_WHERE)
		return event_filter_add(&listing->filter, value, err);
	else if (key == OPTION_MIN_DURATION)
		return parse_duration("--min-duration", listing->min_duration = value, &listing->durations.min_ns, err);
	else if (key == OPTION_MAX_DURATION)
		return parse_duration("--max-duration", listing->max_duration = value, &listing->durations.max_ns, err);
	else if (key == OPTION_SKIP)
		return parse_number("--skip", value, 0, INT64_MAX, &listing->skip, err);
	else if (key == OPTION_LIMIT)
		return parse_number("--limit", value, 0, INT64_MAX, &listing->limit, err);
	else
		return trace_options_handle(&listing->trace, key, value, err);
	return 0;
}

const struct argp_option events_options[] = {
	{ "event", OPTION_EVENT, "NAME", 0, "Only this event or provider, or those with NAME in theirs; repeatable",
	  0 },
	{ "where", OPTION_WHERE, "CONDITION", 0,
	  "Only if a field is so, as in 'Depth>1' or 'Url~orders': = != ~ > >= < <=; repeatable", 0 },
	{ "min-duration", OPTION_MIN_DURATION, "TIME", 0,
	  "Only the events, and Start and Stop pairs, that lasted at least so long", 0 },
	{ "max-duration", OPTION_MAX_DURATION, "TIME", 0, "Only those that lasted at most so long", 0 },
	{ "skip", OPTION_SKIP, "N", 0, "Leave out the first N that match", 0 },
	{ "limit", OPTION_LIMIT, "N", 0, "Print at most N, and the command for the next page; 0 only counts", 0 },
	{ "stacks", OPTION_STACKS, NULL, 0, "Print each event's stack, innermost frame first", 0 },
	{ "all", OPTION_ALL, NULL, 0, "Also the events that only name code or repeat CPU samples", 0 },
	TRACE_SCOPE_OPTIONS,
	TRACE_JSON_OPTION,
	{ 0 },
};

int events_page_main(int argc, char **argv, size_t max_size)
{
	static const struct verb_syntax syntax = { "rec-trace events", events_options, TRACE_OPERANDS,
						   "Prints a trace's events in time order, one on each line.", handle };
	struct error err;
	struct listing listing = {
		.durations.max_ns = UINT64_MAX, .limit = UINT64_MAX, .page_size = max_size, .err = &err
	};
	int rc = arguments_parse(&syntax, argc, argv, &listing, &err);
	if (rc == 0)
		rc = run(&listing, &err);
	buffer_free(&listing.out);
	event_filter_free(&listing.filter);
	pair_durations_free(&listing.durations);
	free(listing.wanted);
	free(listing.patterns);
	trace_options_free(&listing.trace);
	scoped_trace_free(&listing.input);
	return verb_exit_status(rc, &err);
}

int events_main(int argc, char **argv)
{
	return events_page_main(argc, argv, 0);
}
