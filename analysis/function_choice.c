#include "analysis/function_choice.h"

#include "trace/name_match.h"

// Returns, by each function's index, the best match of the frames that it is joined from.
static enum name_match *match_functions(const struct sample_profile *profile, const char *name)
{
	enum name_match *matches = xcalloc(profile->function_count + 1, sizeof(*matches));
	CLEANUP(freep) bool *was_tried = xcalloc(profile->function_count + 1, sizeof(*was_tried));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		for (const struct trace_stack *node = profile->stacks.rows[i].stack; node; node = node->caller) {
			const struct trace_frame *frame = trace_frame_function(node->frame);
			if (was_tried[frame->index])
				continue;
			was_tried[frame->index] = true;
			enum name_match match = frame_match_name(frame, name),
					*best = &matches[trace_frame_joined(frame)->index];
			*best = MAX(*best, match);
		}
	}
	return matches;
}

int function_choose(struct function_choice *choice, const struct sample_profile *profile, const char *name,
		    struct error *err)
{
	CLEANUP(freep) enum name_match *matches = match_functions(profile, name);
	enum name_match best = MATCH_NONE;
	*choice = (struct function_choice){ 0 };
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		if (matches[i] > best ||
		    (best && matches[i] == best && sample_sum_compare(function->total, choice->function->total) < 0)) {
			choice->function = function;
			best = matches[i];
		}
	}
	if (!choice->function) {
		error_say(err, ERROR_INPUT, -ENOENT, "no sample has a function named '%s'", name);
		error_advise(err, "A part of the name is enough. rec-trace report --top 0 lists them all.");
		return -ENOENT;
	}
	// A looser match of a function's own name is worth telling of if it is heavier, as it may be what was meant.
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		if (!matches[i] || function == choice->function ||
		    (matches[i] < best &&
		     (matches[i] == MATCH_DETAIL || function->total.weight <= choice->function->total.weight)))
			continue;
		if (!choice->other_matches++ || sample_sum_compare(function->total, choice->heaviest_other->total) < 0)
			choice->heaviest_other = function;
	}
	return 0;
}
