// What a recording prints on standard error: a status line while it runs, and a summary at its end.
#pragma once
#include "record/sinks/summary.h"

// A zeroed struct is ready for use.
struct status_line {
	bool shown;
	uint64_t shown_at_ns;
};

// Does nothing unless standard error is a terminal and this is its foreground job. It never blocks.
void status_line_update(struct status_line *line, const struct summary *summary);
void status_line_clear(struct status_line *line);

void print_dump(const struct dump_report *dump);
// What --calls will not see, while there is still time to start again.
void print_call_notes(const struct summary *summary);
void print_summary(const struct summary *summary);
void print_hottest(const struct summary *summary);
// The command that reads the trace, or the last dump. `verb` may have options.
void print_next_command(const struct summary *summary, const char *verb);
