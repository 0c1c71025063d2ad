#include "cli/exit_status.h"

#include "cli/terminal.h"

int report_error(const struct error *err)
{
	terminal_line(stderr, "rec-trace: %s", err->cause);
	if (*err->remedy)
		terminal_line(stderr, "%s", err->remedy);
	return err->kind == ERROR_INPUT	    ? EXIT_BAD_INPUT
	       : err->kind == ERROR_MACHINE ? EXIT_UNSUPPORTED
					    : EXIT_RECORDING_FAILED;
}

int verb_exit_status(int rc, const struct error *err)
{
	return rc < 0 && rc != -EPIPE ? report_error(err) : 0;
}
