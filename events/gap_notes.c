#include "events/gap_notes.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/time_units.h"

#define FURTHER_NOTES "Further notes were left out."

static double seconds_in(const struct gaps *gaps, uint64_t time_ns)
{
	return (double)(time_ns - MIN(time_ns, gaps->start_ns)) / NS_PER_S;
}

// " between 1.20 s and 3.40 s", " after 1.20 s", " before 3.40 s", or nothing for a gap that lasts throughout.
static void put_interval(struct buffer *text, const struct gap *gap, const struct gaps *gaps)
{
	double from = seconds_in(gaps, gap->from_ns), until = seconds_in(gaps, gap->until_ns);
	if (from > 0 && gap->until_ns)
		buffer_printf(text, " between %.2f s and %.2f s", from, until);
	else if (from > 0)
		buffer_printf(text, " after %.2f s", from);
	else if (gap->until_ns)
		buffer_printf(text, " before %.2f s", until);
}

// "a (1), b (2) and c (3)", or "a (1), b (2) and 7 more".
static void put_processes(struct buffer *text, const struct gaps *gaps, enum gap_kind kind)
{
	uint64_t named = 0, omitted = 0, shown = 0;
	for (size_t i = 0; i < gaps->count; i++) {
		if (gaps->items[i].kind == kind) {
			named += !gaps->items[i].omitted;
			omitted += gaps->items[i].omitted;
		}
	}
	for (size_t i = 0; i < gaps->count; i++) {
		const struct gap *gap = &gaps->items[i];
		if (gap->kind != kind || gap->omitted)
			continue;
		if (shown++)
			buffer_text(text, shown == named && !omitted ? " and " : ", ");
		buffer_printf(text, "%s (%d)", gap->app_name ?: gap->process_name ?: "", gap->pid);
		put_interval(text, gap, gaps);
	}
	if (omitted && named)
		buffer_printf(text, " and %" PRIu64 " more", omitted);
	else if (omitted)
		buffer_printf(text, "%" PRIu64 " more process%s", omitted, omitted == 1 ? "" : "es");
}

static void put_placeholder(struct buffer *text, const char *name, const struct gap *gap, const struct gaps *gaps)
{
	if (strcmp(name, "processes") == 0)
		put_processes(text, gaps, gap->kind);
	else if (strcmp(name, "when") == 0) // With its leading space. Each of {processes} has its own.
		put_interval(text, gap, gaps);
	else if (strcmp(name, "pid") == 0)
		buffer_printf(text, "%d", gap->pid);
	else if (strcmp(name, "count") == 0)
		buffer_printf(text, "%" PRIu64, gap->count);
	else if (strcmp(name, "s") == 0) // The plural ending of what was counted.
		buffer_text(text, gap->count == 1 ? "" : "s");
	else if (strcmp(name, "total") == 0)
		buffer_printf(text, "%" PRIu64, gap->total);
	else if (strcmp(name, "kb") == 0)
		buffer_printf(text, "%" PRIu64, gap->bytes / 1024);
	else if (strcmp(name, "mb") == 0)
		buffer_printf(text, "%" PRIu64, gap->bytes >> 20);
	else if (strcmp(name, "peak") == 0)
		buffer_printf(text, "%.0f", gap->peak);
	else if (strcmp(name, "peak_ms") == 0)
		buffer_printf(text, "%.1f", gap->peak / 1e6);
	else if (strcmp(name, "keywords") == 0)
		buffer_printf(text, "0x%" PRIX64, gap->keywords);
	else if (strcmp(name, "level") == 0)
		buffer_printf(text, "%u", gap->level);
	else if (strcmp(name, "subject") == 0)
		buffer_text(text, gap->subject ?: "");
	else if (strcmp(name, "provider") == 0)
		buffer_text(text, gap->provider ?: "");
	else if (strcmp(name, "cause") == 0)
		buffer_text(text, gap->cause ?: "");
	else if (strcmp(name, "remedy") == 0) // This and the next are optional sentences, with their leading space.
		buffer_printf(text, "%s%s", gap->remedy && *gap->remedy ? " " : "", gap->remedy ?: "");
	else if (strcmp(name, "suggestion") != 0)
		abort(); // The table has a placeholder that is not listed here.
	else if (gap->suggestion && *gap->suggestion)
		buffer_printf(text, " Did you mean %s?", gap->suggestion);
}

// Returns a new string: the words of the gap's kind, with its details filled in.
static char *gap_words(const struct gap *gap, const struct gaps *gaps)
{
	CLEANUP(freep) char *words = xstrdup(gap_kinds[gap->kind].words);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	for (char *rest = words; rest;) {
		buffer_text(&text, strsep(&rest, "{"));
		if (rest)
			put_placeholder(&text, strsep(&rest, "}"), gap, gaps);
	}
	struct buffer printable = { 0 };
	text_put_printable(&printable, buffer_string(&text));
	return buffer_string(&printable);
}

// Takes the text, and drops it if a note already has it.
static void add_note(struct gap_notes *notes, enum gap_kind kind, char *text)
{
	for (size_t i = 0; i < notes->count; i++) {
		if (strcmp(notes->items[i].text, text) == 0) {
			free(text);
			return;
		}
	}
	*ARRAY_PUSH(notes->items, notes->count, notes->capacity) = (struct gap_note){ kind, text };
}

struct gap_notes gap_notes_make(const struct gaps *gaps)
{
	struct gap_notes notes = { 0 };
	for (enum gap_kind kind = 0; kind < GAP_KIND_COUNT; kind++)
		for (size_t i = 0; gap_kinds[kind].listing == GAP_LIST_AS_TOTAL && i < gaps->count; i++)
			if (gaps->items[i].kind == kind)
				add_note(&notes, kind, gap_words(&gaps->items[i], gaps));

	size_t limit = notes.count + MAX_GAP_NOTES, example_count = 0;
	for (size_t i = 0; i < gaps->count && notes.count <= limit; i++) {
		const struct gap *gap = &gaps->items[i];
		enum gap_listing listing = gap_kinds[gap->kind].listing;
		if (listing == GAP_LIST_AS_EXAMPLE && (gap->omitted || example_count++ >= MAX_EXAMPLE_GAPS))
			add_note(&notes, gap->kind, xstrdup("More files or processes were skipped like these."));
		else if (listing == GAP_LIST_SINGLY && gap->omitted)
			add_note(&notes, gap->kind, xstrdup(FURTHER_NOTES));
		else if (listing != GAP_LIST_AS_TOTAL)
			add_note(&notes, gap->kind, gap_words(gap, gaps));
	}
	if (notes.count > limit) {
		free(notes.items[limit].text);
		notes.items[limit].text = xstrdup(FURTHER_NOTES);
	}
	return notes;
}

void gap_notes_free(struct gap_notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		free(notes->items[i].text);
	free(notes->items);
	*notes = (struct gap_notes){ 0 };
}
