#include "cli/trace_options.h"

#include "base/alloc.h"
#include "cli/symbol_progress.h"
#include "cli/terminal.h"
#include "cli/values.h"
#include "fetch/symbol_path.h"
#include "fetch/url.h"
#include "linux/clock.h"
#include "render/units.h"
#include "trace/symbol_source.h"

static trace_opener *opener;
static void *opener_context;

void trace_options_set_opener(trace_opener *new_opener, void *context)
{
	opener = new_opener;
	opener_context = context;
}

static int open_trace(const struct trace_options *options, struct trace **ret, struct error *err)
{
	const struct scope_options *scope = &options->scope;
	struct trace_selection selection = {
		options->paths,
		options->path_count,
		scope->host,
		scope->clock,
		{ scope->from_ns, scope->to_ns },
		.postpones_requests = !options->reads_requests && !scope->route && !scope->trace_id && !scope->activity,
	};
	return opener ? opener(opener_context, &selection, ret, err) : trace_open_selection(&selection, ret, err);
}

void trace_options_free(struct trace_options *options)
{
	free(TAKE(options->paths));
}

// An empty text and "0" are both 0, which is no duration.
static int parse_time(const char *option, const char *text, uint64_t *ret_ns, struct error *err)
{
	const char *unit = text + strspn(text, "0.");
	*ret_ns = 0;
	return !*unit || strcmp(unit, "s") == 0 || strcmp(unit, "ms") == 0 ? 0
									   : parse_duration(option, text, ret_ns, err);
}

static int parse_durations(const char *option, const char *text, struct scope_options *scope, struct error *err)
{
	const char *comma = strchr(text, ',');
	if (comma) {
		CLEANUP(freep) char *from = xstrndup(text, comma - text);
		int rc = parse_time(option, from, &scope->from_ns, err)
				 ?: parse_time(option, comma + 1, &scope->to_ns, err);
		if (rc < 0 || !comma[1] || scope->from_ns < scope->to_ns)
			return rc;
	}
	error_say(err, ERROR_INPUT, -EINVAL, "%s takes a start, a comma and a later end, but got '%s'", option, text);
	error_advise(err, "For example 1.5,2 or 500ms,800ms. Either may be left out, as in ,10s. On the clock: 03:12, "
			  "03:12,03:15, 03:12Z,+5m or 2026-12-31.");
	return -EINVAL;
}

// In 03:12-03:15 the dash is no zone's sign, unless a date comes first.
static const char *find_separator(const char *text)
{
	const char *dash = text + strspn(text, "0123456789:. ");
	bool is_range = *dash == '-' && memchr(text, ':', dash - text) && strchr(dash, ':') && !strchr(text, ',');
	return is_range ? dash : strchrnul(text, ',');
}

// False unless it is a time on the clock, or two of which one may be left out, or one and a length.
static bool parse_clock_range(const char *text, struct clock_range *ret)
{
	uint64_t now_ns = clock_to_unix_ns(clock_now_ns());
	const char *separator = find_separator(text), *end = separator + (*separator != 0);
	end += strspn(end, " ");
	CLEANUP(freep) char *start = xstrndup(text, separator - text);
	struct clock_range range = { .is_one_unit = !*separator };
	struct error not_a_length;
	if ((*start && !clock_time_parse(start, now_ns, &range.from)) ||
	    (*end == '+' ? !*start || parse_duration("", end + 1, &range.length_ns, &not_a_length) < 0
			 : *end && !clock_time_parse(end, now_ns, &range.to)))
		return false;
	*ret = range;
	return clock_range_is_given(&range);
}

static int parse_times(const char *option, const char *text, struct scope_options *scope, struct error *err)
{
	scope->clock = (struct clock_range){ 0 };
	int rc = parse_durations(option, text, scope, err);
	scope->clock_may_be_durations = rc == 0;
	if (!parse_clock_range(text, &scope->clock))
		return rc;
	if (rc < 0)
		scope->from_ns = scope->to_ns = 0;
	struct clock_span span;
	if (clock_range_meets(&scope->clock, 0, INT64_MAX, &span))
		return 0;
	error_say(err, ERROR_INPUT, -EINVAL, "%s ends no later than it starts: '%s'", option, text);
	error_advise(err, "The end is not included, and a date alone stands for its midnight.");
	return -EINVAL;
}

static int add_symbol_place(struct trace_options *options, const char *place, struct error *err)
{
	if (options->symbols_count == MAX_SYMBOL_PLACES)
		return refuse_option(err, "--symbols is given too often", "Name one folder that holds the others.");
	options->symbols[options->symbols_count++] = place;
	return 0;
}

int trace_options_handle(void *trace_options, int key, const char *value, struct error *err)
{
	struct trace_options *options = trace_options;
	if (key == OPTION_TIME)
		return parse_times("--time", value, &options->scope, err);
	if (key == OPTION_SYMBOLS)
		return add_symbol_place(options, value, err);
	if (key == OPTION_APP && options->app_pattern_count == MAX_APP_PATTERNS)
		return error_say(err, ERROR_INPUT, -E2BIG, "--app may be given %d times at most; * stands for any text",
				 MAX_APP_PATTERNS);
	if (key == OPTION_APP)
		options->app_patterns[options->app_pattern_count++] = value;
	else if (key == OPTION_HOST)
		options->scope.host = value;
	else if (key == OPTION_PROCESS)
		options->scope.process = value;
	else if (key == OPTION_POD)
		options->scope.pod = value;
	else if (key == OPTION_THREAD)
		options->scope.thread = value;
	else if (key == OPTION_ROUTE)
		options->scope.route = value;
	else if (key == OPTION_TRACE_ID)
		options->scope.trace_id = value;
	else if (key == OPTION_ACTIVITY)
		options->scope.activity = value;
	else if (key == OPTION_ROOT && !*value)
		return refuse_option(err, "--root takes a function's name", "A part of the name is enough.");
	else if (key == OPTION_ROOT)
		options->scope.root = value;
	else if (key == OPTION_BENCHMARK)
		options->scope.benchmark = true;
	else if (key == OPTION_PHYSICAL)
		options->scope.physical = true;
	else if (key == OPTION_BEFORE)
		options->before_times = value;
	else if (key == OPTION_AFTER)
		options->after_times = value;
	else if (key == OPTION_JSON)
		options->json = true;
	else if (url_is_http(value)) // The message leaves it out, since it may hold a password.
		return refuse_option(err, "a trace cannot be read from a URL",
				     "Download it first. If that is a symbol server, put --symbols before it.");
	else
		*ARRAY_PUSH(options->paths, options->path_count, options->path_capacity) = value;
	return 0;
}

static int open_symbol_path(const struct trace_options *options, struct scoped_trace *input, struct error *err)
{
	if (options->symbols_count || options->names_from_local_files)
		input->symbols = symbol_path_create(symbol_progress_observer());
	int rc = 0;
	for (size_t i = 0; rc == 0 && i < options->symbols_count; i++)
		rc = symbol_path_add(input->symbols, options->symbols[i], err);
	return rc;
}

// A file of a set can also go missing later on.
static void print_new_warning(struct scoped_trace *input)
{
	const char *warning = trace_contents(input->trace)->warning;
	if (warning != input->printed_warning)
		terminal_line(stderr, "rec-trace: warning: %s", warning);
	input->printed_warning = warning;
}

int trace_options_open(const struct trace_options *options, struct scoped_trace *input, struct error *err)
{
	if (!options->path_count) {
		error_say(err, ERROR_INPUT, -EINVAL, "no trace was named");
		error_advise(err, "Name .nettrace files or a folder of them, or - for standard input.");
		return -EINVAL;
	}
	CLEANUP(app_code_free) struct app_code patterns = { 0 };
	int rc = 0;
	for (size_t i = 0; rc == 0 && i < options->app_pattern_count; i++)
		rc = parse_app_pattern(options->app_patterns[i], &patterns, err);
	if (rc == 0)
		rc = open_symbol_path(options, input, err) ?: open_trace(options, &input->trace, err);
	if (rc < 0)
		return rc;
	if (input->symbols)
		trace_set_symbol_source(input->trace,
					(struct symbol_source){ symbol_path_open, .context = input->symbols });
	trace_set_app_patterns(input->trace, &patterns);
	if (options->scope.physical)
		trace_keep_stacks_physical(input->trace);
	const struct trace_contents *contents = trace_contents(input->trace);
	print_new_warning(input);
	if (contents->is_damaged && contents->is_set)
		terminal_line(stderr, "The events before the damage are used, and the other files.");
	else if (contents->is_damaged)
		terminal_line(stderr, "The %s events before that are used. Names that came later are missing.",
			      format_count(contents->event_count).text);
	return trace_scope_resolve(&input->scope, input->trace, &options->scope, err);
}

int trace_options_open_both(const struct trace_options *options, struct scoped_trace *before,
			    struct scoped_trace *after, struct error *err)
{
	size_t count = options->path_count;
	if (count != 2 && !(count && options->before_times && options->after_times))
		return refuse_option(
			err,
			count > 2 ? "it is not clear which of the files are compared with which"
				  : "there is nothing to compare",
			count > 2 ? "Name two folders or two patterns in quotes, or give --before and --after, as in "
				    "two dates."
				  : "Name two traces, or one with two times, as in --before 0,10 --after 10,20.");
	if (count == 2 && strcmp(options->paths[0], "-") == 0 && strcmp(options->paths[1], "-") == 0)
		return refuse_option(err, "standard input holds only one trace", "Give the other as a file.");
	struct trace_options earlier = *options, later = *options;
	if (count == 2) {
		earlier.path_count = later.path_count = 1;
		later.paths++;
	}
	int rc = options->before_times ? parse_times("--before", options->before_times, &earlier.scope, err) : 0;
	if (rc == 0 && options->after_times)
		rc = parse_times("--after", options->after_times, &later.scope, err);
	if (rc < 0)
		return rc;
	rc = trace_options_open(&earlier, before, err);
	const char *side = rc < 0 ? "before" : "after";
	if (rc == 0)
		rc = count == 2 || trace_contents(before->trace)->is_set
			     ? trace_options_open(&later, after, err)
			     : trace_scope_resolve(&after->scope, before->trace, &later.scope, err);
	if (rc < 0) {
		CLEANUP(freep) char *cause = xasprintf("%s: %s", side, err->cause);
		snprintf(err->cause, sizeof(err->cause), "%s", cause);
	}
	return rc;
}

void print_warnings(const struct scoped_trace *input)
{
	const struct trace_contents *contents = trace_contents(input->trace);
	for (size_t i = 0; i < input->scope.notice_count; i++)
		terminal_line(stderr, "%s", input->scope.notices[i]);
	if (input->scope.warning)
		terminal_line(stderr, "%s", input->scope.warning);
	if (contents->lost_count)
		terminal_line(stderr, "The recording lost %s%s events; see rec-trace info.",
			      contents->lost_is_lower_bound ? "at least " : "",
			      format_count(contents->lost_count).text);
	else if (contents->has_uncounted_gap)
		terminal_line(stderr, UNCOUNTED_WARNING);
}

void scoped_trace_free(struct scoped_trace *input)
{
	if (input->trace)
		print_new_warning(input);
	for (const char *warning; input->trace && (warning = trace_take_symbol_warning(input->trace));)
		terminal_line(stderr, "rec-trace: warning: %s", warning);
	trace_scope_free(&input->scope);
	trace_destroy(TAKE(input->trace));
	symbol_path_destroy(TAKE(input->symbols));
}
