#include "cli/symbol_progress.h"

#include <sys/ioctl.h>

#include "base/text.h"
#include "cli/terminal.h"
#include "linux/clock.h"
#include "render/units.h"

#define INTERVAL_NS (100 * NS_PER_MS)
#define CLEAR_LINE "\r\033[K"

// The last line of the terminal.
struct progress_line {
	uint64_t updated_ns;
	bool is_shown;
};

static void show(void *context, const struct fetch_progress *progress)
{
	struct progress_line *line = context;
	uint64_t now_ns = clock_now_ns();
	if (now_ns < line->updated_ns + INTERVAL_NS)
		return;
	line->updated_ns = now_ns;
	if (!terminal_is_foreground(STDERR_FILENO))
		return;
	CLEANUP(buffer_free) struct buffer text = { 0 }, fitting = { 0 };
	text_put_printable(&text, progress->file);
	if (progress->received)
		buffer_printf(&text, ": %s%s%s from ", format_bytes(progress->received).text,
			      progress->total ? " of " : "", progress->total ? format_bytes(progress->total).text : "");
	else
		buffer_text(&text, ": asking ");
	text_put_printable(&text, progress->server);
	struct winsize window = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	text_put_valid(&fitting, buffer_string(&text), window.ws_col ? window.ws_col - 1 : 79);
	fprintf(stderr, CLEAR_LINE "%s", buffer_string(&fitting));
	line->is_shown = true;
}

static void clear(void *context)
{
	struct progress_line *line = context;
	if (line->is_shown)
		fputs(CLEAR_LINE, stderr);
	line->is_shown = false;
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
	static struct progress_line line;
	return (struct fetch_observer){ show, clear, show_downloaded, warn, &line };
}
