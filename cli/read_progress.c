#include "cli/read_progress.h"

#include <sys/stat.h>

#include "cli/terminal.h"
#include "linux/clock.h"
#include "render/units.h"
#include "trace/progress.h"
#include "trace/trace.h"

#define QUIET_NS (500 * NS_PER_MS)
#define INTERVAL_NS (100 * NS_PER_MS)

static void show(void *context, const struct reading_progress *progress)
{
	uint64_t *due_ns = context, now_ns = clock_now_ns();
	*due_ns = *due_ns ?: now_ns + QUIET_NS;
	if (progress->is_over)
		terminal_clear_status();
	if (progress->is_over || now_ns < *due_ns)
		return;
	*due_ns = now_ns + INTERVAL_NS;
	const char *step = progress->is_opening ? "Opening" : "Reading", *name = path_file_name(progress->name);
	if (progress->size_bytes)
		terminal_status("%s %s: %u %% of %s", step, name,
				(unsigned)(100 * progress->done_bytes / progress->size_bytes),
				format_bytes(progress->size_bytes).text);
	else
		terminal_status("%s %s: %s", step, name, format_bytes(progress->done_bytes).text);
}

void read_progress_enable(void)
{
	static uint64_t due_ns;
	struct stat output;
	if (isatty(STDERR_FILENO) && fstat(STDOUT_FILENO, &output) == 0 && !S_ISFIFO(output.st_mode) &&
	    !S_ISSOCK(output.st_mode))
		trace_observe_reading(show, &due_ns);
}
