// One line for each distinct stack, as flame graph scripts take it: "process;root;leaf weight".
#include <inttypes.h>

#include "base/text.h"
#include "report/convert/formats.h"
#include "report/convert/sums.h"

// The format has no quoting, so a semicolon gets the same kind of escape as a control character.
static void put_name(struct buffer *out, struct buffer *scratch, const char *name)
{
	scratch->size = 0;
	text_put_printable(scratch, name);
	const char *rest = buffer_string(scratch);
	for (const char *semicolon; (semicolon = strchr(rest, ';')); rest = semicolon + 1) {
		buffer_put(out, rest, semicolon - rest);
		buffer_text(out, "\\x3b");
	}
	buffer_text(out, rest);
}

int folded_write(const struct conversion *conversion, struct convert_output *out, struct error *err)
{
	CLEANUP(sums_free) struct sums sums = { 0 };
	int rc = sums_collect(&sums, conversion, GROUP_BY_PROCESS, err);
	if (rc < 0)
		return rc;

	CLEANUP(stack_path_free) struct stack_path path = { 0 };
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(buffer_free) struct buffer scratch = { 0 };
	struct buffer *line = &out->pending;
	for (size_t i = 0; i < sums.count && convert_output_drain(out) == 0; i++) {
		const struct sum *row = &sums.rows[i];
		put_name(line, &scratch, process_frame_text(&text, row->thread->process));
		stack_path_set(&path, row->stack);
		for (size_t level = 0; level < path.depth; level++) {
			buffer_u8(line, ';');
			put_name(line, &scratch, path.nodes[level]->frame->text);
		}
		if (!row->stack)
			buffer_text(line, ";" NO_STACK_TEXT);
		if (row->label) {
			buffer_u8(line, ';');
			put_name(line, &scratch, label_frame_text(&text, row->label));
		}
		buffer_printf(line, " %" PRIu64 "\n", row->weight);
	}
	return 0;
}
