// One line for each distinct stack, as flame graph scripts take it: "process;root;leaf weight".
#include <inttypes.h>

#include "base/text.h"
#include "export/formats.h"
#include "render/frame_names.h"
#include "trace/stack_path.h"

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

int folded_write(const struct conversion *conversion, struct conversion_output *out, struct error *err)
{
	CLEANUP(stack_sums_free) struct stack_sums sums = { .grouping = GROUP_BY_PROCESS };
	int rc = conversion_sum(conversion, &sums, err);
	if (rc < 0)
		return rc;

	CLEANUP(stack_path_free) struct stack_path path = { 0 };
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(buffer_free) struct buffer scratch = { 0 };
	struct buffer *line = &out->pending;
	for (size_t i = 0; i < sums.count && conversion_output_drain(out) == 0; i++) {
		const struct stack_sum *row = &sums.rows[i];
		put_name(line, &scratch, process_frame_text(&text, row->thread->process));
		stack_path_set(&path, row->stack);
		for (size_t level = 0; level < path.depth; level++) {
			buffer_u8(line, ';');
			put_name(line, &scratch, path.nodes[level]->frame->text);
			buffer_text(line, path.nodes[level]->is_inferred ? INFERRED_MARK : "");
		}
		if (!row->stack)
			buffer_text(line, ";" NO_STACK_TEXT);
		if (row->label) {
			buffer_u8(line, ';');
			put_name(line, &scratch, label_frame_text(&text, row->label));
		}
		buffer_printf(line, " %" PRIu64 "\n", row->sum.weight);
	}
	return 0;
}
