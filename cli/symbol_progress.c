#include "cli/symbol_progress.h"

#include "cli/terminal.h"
#include "linux/clock.h"
#include "render/units.h"

#define INTERVAL_NS (100 * NS_PER_MS)

static void show(void *context, const struct fetch_progress *progress)
{
	uint64_t *updated_ns = context, now_ns = clock_now_ns();
	if (now_ns < *updated_ns + INTERVAL_NS)
		return;
	*updated_ns = now_ns;
	if (progress->received)
		terminal_status("%s: %s%s%s from %s", progress->file, format_bytes(progress->received).text,
				progress->total ? " of " : "",
				progress->total ? format_bytes(progress->total).text : "", progress->server);
	else
		terminal_status("%s: asking %s", progress->file, progress->server);
}

static void clear(void *context)
{
	(void)context;
	terminal_clear_status();
}

static void show_downloaded(void *context, const struct fetch_progress *progress)
{
	(void)context;
	terminal_line(stderr, "Downloaded the symbols of %s (%s) from %s", progress->file,
		      format_bytes(progress->received).text, progress->server);
}

static void warn(void *context, const char *sentence)
{
	(void)context;
	terminal_line(stderr, "rec-trace: warning: %s", sentence);
}

struct fetch_observer symbol_progress_observer(void)
{
	static uint64_t updated_ns;
	return (struct fetch_observer){ show, clear, show_downloaded, warn, &updated_ns };
}
