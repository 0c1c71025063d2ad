#include "cli/comparison_page.h"

#include "cli/output_choice.h"
#include "cli/terminal.h"
#include "viewer/html.h"

#define EXTENSION ".diff.html"

static int write_page(void *conversion, int fd, const char *name, struct error *err)
{
	return conversion_write(conversion, html_write_comparison, fd, name, err);
}

int comparison_page_write(const struct trace_options *options, const struct scoped_trace *before,
			  const struct scoped_trace *after, struct question *diff, const char *output,
			  struct error *err)
{
	size_t later_index = options->path_count == 2;
	struct conversion earlier = { before->trace, &before->scope, .title = trace_title(before->trace) };
	struct conversion later = { after->trace ?: before->trace, &after->scope,
				    .title = trace_title(after->trace ?: before->trace), .baseline = &earlier,
				    .comparison = diff };
	// Neither trace may be the output.
	CLEANUP(output_choice_free) struct output_choice checked = { 0 }, choice = { 0 };
	int rc = output_choose(&checked, options->paths, options->path_count, output, EXTENSION, err)
			 ?: output_choose(&choice, options->paths + later_index, options->path_count - later_index, output, EXTENSION, err)
			 ?: output_choice_write(&choice, write_page, &later, err);
	if (rc == 0 && !output_choice_is_standard(&choice))
		terminal_line(stderr, "Wrote %s", choice.path);
	return rc;
}
