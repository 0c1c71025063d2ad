#include "cli/output.h"

#include <signal.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/terminal.h"

void put_line(struct buffer *out, const char *format, ...)
{
	CLEANUP(freep) char *text = FORMAT_ARGUMENTS(format);
	text_put_printable(out, text);
	buffer_u8(out, '\n');
}

int output_flush(struct buffer *out, struct error *err)
{
	// SIGPIPE is ignored so that `| head` does not fail a script that has set pipefail.
	signal(SIGPIPE, SIG_IGN);
	terminal_clear_status();
	int rc = file_write_waiting(STDOUT_FILENO, out->data, out->size);
	out->size = 0;
	return rc < 0 ? error_set(err, rc, "cannot write to standard output") : 0;
}
