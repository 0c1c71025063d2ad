#include "analysis/place_sums.h"

#include "analysis/values.h"
#include "base/text.h"
#include "events/csharp_name.h"

bool frame_takes_over(const struct trace_frame *frame)
{
	if (frame->kind != FRAME_MANAGED || frame->is_app_code)
		return false;
	if (frame->async_part == ASYNC_CONTINUES)
		return true;
	return text_starts_with(frame->module, "Microsoft.AspNetCore.") &&
	       (strstr(frame->function, "Middleware") || strstr(frame->function, "RequestDelegateFactory") ||
		strstr(frame->function, "Invoker"));
}

bool frame_is_generated(const struct trace_frame *frame)
{
	return strcmp(csharp_module_title(frame->module), "[dynamic]") == 0;
}

const struct trace_frame *stack_app_place(const struct trace_stack *stack)
{
	for (; stack && !frame_takes_over(stack->frame); stack = stack->caller)
		if (trace_stack_function(stack)->is_app_code)
			return stack->frame;
	return NULL;
}

const struct trace_frame *stack_waiting_place(const struct trace_stack *stack)
{
	const struct trace_frame *place = stack_app_place(stack);
	for (; stack && !place; stack = stack->caller) {
		const struct trace_frame *frame = stack->frame;
		if (frame->named && frame->kind != FRAME_KERNEL &&
		    !text_matches_any(frame->function,
				      "System.Threading.|System.Diagnostics.Tracing.NativeRuntimeEventSource") &&
		    !text_matches_any(frame->module, "libc.|libc-|libpthread|ld-|libcoreclr.|[jit]|" MARKER_MODULE))
			place = frame;
	}
	return place;
}

bool stack_waits_in_tracing(const struct trace_stack *stack)
{
	// System.Threading.Lock reports its own contention through NativeRuntimeEventSource.
	for (; stack; stack = stack->caller) {
		const char *name = stack->frame->function;
		if (stack->frame->kind == FRAME_MANAGED && stack->frame->named &&
		    !text_starts_with(name, "System.Threading.") && !strstr(name, "IL_STUB") &&
		    !strstr(name, "NativeRuntimeEventSource"))
			return text_starts_with(name, "System.Diagnostics.Tracing.");
	}
	return false;
}

static int compare_places(const void *left, const void *right)
{
	const struct place_sum *a = left, *b = right;
	int64_t a_frame = a->place ? (int64_t)a->place->index : -1, b_frame = b->place ? (int64_t)b->place->index : -1;
	return sample_sum_compare(a->sum, b->sum)
		       ?: (a->process->index > b->process->index) - (a->process->index < b->process->index)
		       ?: (a_frame > b_frame) - (a_frame < b_frame) ?: strcmp(a->label ?: "", b->label ?: "");
}

struct place_sums place_sums_create(const struct stack_sums *sums, bool keeps_labels_apart)
{
	struct place_sums places = { xcalloc(sums->count + 1, sizeof(*places.rows)), 0 };
	CLEANUP(map_free) struct map rows = { 0 };
	for (const struct stack_sum *from = sums->rows; from && from < sums->rows + sums->count; from++) {
		const struct trace_frame *place = stack_app_place(from->stack);
		uint64_t key = hash_pair(hash_pair(from->thread->process->index, (uintptr_t)place),
					 keeps_labels_apart ? (uintptr_t)from->label : 0);
		struct place_sum *row = map_get(&rows, key);
		if (!row) {
			row = &places.rows[places.count++];
			*row = (struct place_sum){ from->thread->process, .place = place };
			map_put(&rows, key, row);
		}
		sample_sum_add(&row->sum, from->sum);
		if (from->sum.weight >= row->label_weight) {
			row->label = from->label;
			row->stack = from->stack;
			row->label_weight = from->sum.weight;
		}
	}
	qsort(places.rows, places.count, sizeof(*places.rows), compare_places);
	return places;
}

const struct place_sum *place_sums_find(const struct place_sums *sums, const struct trace_process *process)
{
	for (size_t i = 0; i < sums->count; i++)
		if (sums->rows[i].process == process && sums->rows[i].place)
			return &sums->rows[i];
	return NULL;
}

void place_sums_free(struct place_sums *sums)
{
	free(sums->rows);
	*sums = (struct place_sums){ 0 };
}

void result_put_place(struct result_value *record, const struct trace_frame *place)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	buffer_text(&text, place ? trace_frame_title(place) : "-");
	if (place && place->line) {
		buffer_text(&text, "  ");
		put_line_text(&text, place);
	}
	result_put(record, "function", VALUE_TEXT(place ? place->function : NULL));
	result_put_line(record, place ?: &(struct trace_frame){ 0 });
	result_put_text_only(record, "place", VALUE_TEXT(buffer_string(&text)));
}

void put_place_text(struct buffer *out, const struct trace_frame *place)
{
	buffer_text(out, place ? trace_frame_title(place) : "an unknown place");
	if (place && place->line) {
		buffer_text(out, " (");
		put_line_text(out, place);
		buffer_text(out, ")");
	}
}
