#include "cli/progress.h"

#include <sys/ioctl.h>

#include "base/text.h"
#include "cli/terminal.h"
#include "events/gap_notes.h"
#include "linux/clock.h"
#include "render/units.h"

#define STATUS_INTERVAL_NS (250 * NS_PER_MS)
#define CLEAR_LINE "\r\033[K"
#define MAX_FUNCTION_WIDTH 160

void status_line_update(struct status_line *line, const struct summary *summary)
{
	if (line->shown_at_ns && summary->duration_ns < line->shown_at_ns + STATUS_INTERVAL_NS)
		return;
	line->shown_at_ns = summary->duration_ns;
	if (!terminal_is_foreground(STDERR_FILENO) || !terminal_has_room(STDERR_FILENO))
		return;
	unsigned seconds = summary->duration_ns / NS_PER_S;
	CLEANUP(freep)
	char *text = xasprintf("%02u:%02u:%02u  %s events  %s  %s%s lost", seconds / 3600, seconds / 60 % 60,
			       seconds % 60, format_count(sources_written(summary->sources)).text,
			       format_bytes(summary->bytes).text, format_count(sources_lost(summary->sources)).text,
			       gaps_have_uncounted(&summary->gaps) ? " or more" : "");
	struct winsize window = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	fprintf(stderr, CLEAR_LINE "%.*s", window.ws_col ? window.ws_col - 1 : 79, text);
	line->shown = true;
}

void status_line_clear(struct status_line *line)
{
	if (line->shown && terminal_has_room(STDERR_FILENO))
		fputs(CLEAR_LINE, stderr);
	line->shown = false;
}

static void print_events(const struct summary *summary)
{
	CLEANUP(buffer_free) struct buffer list = { 0 };
	for (int source = 0; source < SOURCE_COUNT; source++) {
		uint64_t parts = source == SOURCE_WAITS ? summary->later_wait_parts : 0;
		uint64_t count = summary->sources[source].written - MIN(parts, summary->sources[source].written);
		if (count || (source == SOURCE_CPU && summary->sampler))
			buffer_printf(&list, "%s%s %s", list.size ? "; " : "", format_count(count).text,
				      source_name(source));
		if (source == SOURCE_CPU && summary->sampler)
			buffer_printf(&list, " (%s)", summary->sampler);
		if (parts)
			buffer_printf(&list, " (in %s parts)", format_count(count + parts).text);
	}
	if (summary->retimed)
		buffer_printf(&list, "; %s came late", format_count(summary->retimed).text);
	terminal_line(stderr, "Events: %s", list.size ? buffer_string(&list) : "none");
}

static void print_losses(const struct summary *summary)
{
	CLEANUP(buffer_free) struct buffer list = { 0 };
	for (int source = 0; source < SOURCE_COUNT; source++)
		for (int place = 0; place < LOSS_PLACE_COUNT; place++)
			if (summary->sources[source].lost[place])
				buffer_printf(&list, "%s%s %s in the %s", list.size ? "; " : "",
					      format_count(summary->sources[source].lost[place]).text,
					      source_name(source), loss_place_name(place));
	if (!gaps_have_uncounted(&summary->gaps))
		terminal_line(stderr, "Lost:   %s", list.size ? buffer_string(&list) : "none");
	else if (list.size)
		terminal_line(stderr, "Lost:   at least %s", buffer_string(&list));
	else
		terminal_line(stderr, "Lost:   unknown (see the notes)");
}

static void print_stacks(const struct summary *summary)
{
	if (!summary->stacks || !sources_written(summary->sources))
		return;
	terminal_line(stderr, "Stacks: %s whole, %s approximate, %s truncated",
		      format_percent(summary->whole_stacks, summary->stacks).text,
		      format_percent(summary->approximate_stacks, summary->stacks).text,
		      format_percent(summary->stacks - summary->whole_stacks, summary->stacks).text);
	// Callers are mostly named even where the code that ran is not, so the share of all frames says little alone.
	if (summary->samples)
		terminal_line(stderr, "Frames: %s of samples end in a named function; of all frames, %s named",
			      format_percent(summary->named_samples, summary->samples).text,
			      format_percent(summary->named_frames, summary->frames).text);
	else
		terminal_line(stderr, "Frames: %s named", format_percent(summary->named_frames, summary->frames).text);
}

static void print_fate(const struct trace_report *trace)
{
	if (trace->fate == OUTPUT_MOVED)
		terminal_line(stderr, "Note:   The trace was renamed to %s while it was written.", trace->path);
	else if (trace->fate == OUTPUT_RESTORED)
		terminal_line(
			stderr,
			"Note:   The trace was deleted or replaced while it was written, and has been saved as %s.",
			trace->path);
}

void print_dump(const struct dump_report *dump)
{
	const struct trace_report *trace = &dump->trace;
	if (trace->path)
		terminal_line(stderr, "Trace:  %s (%s, %.1f s, %s events, %s%s lost): %s", trace->path,
			      format_bytes(trace->bytes).text, (double)trace->duration_ns / NS_PER_S,
			      format_count(sources_written(trace->sources)).text,
			      trace->has_uncounted ? "at least " : "", format_count(sources_lost(trace->sources)).text,
			      dump->reason);
	print_fate(trace);
	if (dump->failure)
		terminal_line(stderr, "Dump failed: %s", dump->failure);
}

void print_call_notes(const struct summary *summary)
{
	CLEANUP(gap_notes_free) struct gap_notes notes = gap_notes_make(&summary->gaps);
	for (size_t i = 0; i < notes.count; i++)
		if (notes.items[i].kind >= GAP_CALLS_UNMATCHED && notes.items[i].kind <= GAP_CALLS_WITHOUT_STACKS &&
		    terminal_has_room(STDERR_FILENO))
			terminal_line(stderr, "Note:   %s", notes.items[i].text);
}

void print_summary(const struct summary *summary)
{
	const struct trace_report *trace = &summary->trace;
	if (summary->is_flight)
		terminal_line(stderr,
			      "Ring:   %s events went in, and %s were lost. The figures below are of the dump%s.",
			      format_count(summary->ring_written).text, format_count(summary->ring_lost).text,
			      summary->dump_count == 1 ? "" : "s together");
	else if (summary->is_rotation)
		terminal_line(stderr, "Traces: %s file%s written to %s (%s, %.1f s)",
			      format_count(summary->file_count).text, summary->file_count == 1 ? "" : "s",
			      summary->path, format_bytes(trace->bytes).text, (double)trace->duration_ns / NS_PER_S);
	else if (trace->path)
		terminal_line(stderr, "Trace:  %s (%s, %.1f s)",
			      strcmp(trace->path, "-") == 0 ? "standard output" : trace->path,
			      format_bytes(trace->bytes).text, (double)trace->duration_ns / NS_PER_S);
	else
		terminal_line(stderr, "Trace:  none");
	if (summary->stopped_at_limit)
		terminal_line(stderr, "Ended:  %s", summary->stop_reason);
	print_events(summary);
	print_losses(summary);
	print_stacks(summary);
	print_fate(trace);
	CLEANUP(gap_notes_free) struct gap_notes notes = gap_notes_make(&summary->gaps);
	for (size_t i = 0; i < notes.count; i++)
		if (notes.items[i].kind != GAP_LATE_EVENTS) // The line of events counts these.
			terminal_line(stderr, "Note:   %s", notes.items[i].text);
}

void print_next_command(const struct summary *summary, const char *verb)
{
	const char *path = summary->is_rotation ? summary->path : summary->trace.path;
	for (size_t i = 0; i < summary->dump_count; i++)
		path = summary->dumps[i].trace.path ?: path;
	if (!path || strcmp(path, "-") == 0)
		return;
	CLEANUP(buffer_free) struct buffer word = { 0 };
	buffer_text(&word, *path == '-' ? "./" : "");
	text_put_shell_word(&word, path);
	terminal_line(stderr, "Next:   rec-trace %s %s", verb, buffer_string(&word));
}

void print_hottest(const struct summary *summary)
{
	if (!summary->hottest_count || !summary->sources[SOURCE_CPU].written)
		return;
	terminal_line(stderr, "Hottest functions, by their own CPU samples:");
	for (size_t i = 0; i < summary->hottest_count; i++)
		terminal_line(stderr, "%9s  %.*s", format_percent(summary->hottest[i].samples, summary->samples).text,
			      MAX_FUNCTION_WIDTH, summary->hottest[i].name);
}
