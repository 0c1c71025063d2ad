#include "cli/exit_status.h"

#include "cli/terminal.h"
#include "record/probe/pod.h"

int report_error(const struct error *err)
{
	terminal_line(stderr, "rec-trace: %s", err->cause);
	struct error adapted = *err;
	if (err->kind == ERROR_MACHINE)
		pod_adapt_remedy(&adapted);
	if (*adapted.remedy)
		terminal_line(stderr, "%s", adapted.remedy);
	return err->kind == ERROR_INPUT	    ? EXIT_BAD_INPUT
	       : err->kind == ERROR_MACHINE ? EXIT_UNSUPPORTED
					    : EXIT_RECORDING_FAILED;
}

int verb_exit_status(int rc, const struct error *err)
{
	return rc < 0 && rc != -EPIPE ? report_error(err) : 0;
}
