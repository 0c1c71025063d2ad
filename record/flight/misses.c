#include "record/flight/misses.h"

#include "base/text.h"

#define MAX_COMPARED_LENGTH 128 // The names are a traced process's, and comparing takes the product of two lengths.

void misses_free(struct trigger_misses *misses)
{
	free(misses->nearest);
}

void misses_add_level(struct trigger_misses *misses, double level)
{
	misses->count++;
	misses->highest = MAX(misses->highest, level);
}

void misses_add_name(struct trigger_misses *misses, const struct trigger *trigger, const char *name)
{
	misses->count++;
	const char *dot = strrchr(name, '.');
	if (trigger->kind == TRIGGER_EXCEPTION && dot && !strchr(trigger->name, '.'))
		name = dot + 1;
	if (strlen(name) > MAX_COMPARED_LENGTH || (misses->nearest && strcmp(misses->nearest, name) == 0))
		return;
	struct nearest_name nearest = { trigger->name, misses->nearest, misses->distance };
	nearest_name_offer(&nearest, name);
	if (nearest.best != name)
		return;
	free(misses->nearest);
	misses->nearest = xstrdup(name);
	misses->distance = nearest.distance;
}

static enum gap_kind likely_cause(const struct trigger_misses *misses, const struct trigger *trigger)
{
	switch (trigger->kind) {
	case TRIGGER_GC_PAUSE:
		return misses->count ? GAP_TRIGGER_SAW_SHORTER_PAUSES : GAP_TRIGGER_SAW_NO_GC;
	case TRIGGER_EXCEPTION:
		return misses->count ? GAP_TRIGGER_SAW_OTHER_EXCEPTIONS : GAP_TRIGGER_SAW_NO_EXCEPTION;
	case TRIGGER_ACTIVITY:
		return GAP_TRIGGER_SAW_NO_LONG_ACTIVITY;
	case TRIGGER_CALL:
		return misses->count ? GAP_TRIGGER_SAW_SHORTER_CALLS : GAP_TRIGGER_SAW_NO_CALL;
	case TRIGGER_CPU:
		return GAP_TRIGGER_SAW_LOWER_LOAD;
	case TRIGGER_EVENT:
		if (trigger->is_tracepoint)
			return GAP_TRIGGER_SAW_NO_TRACEPOINT;
		return misses->count ? GAP_TRIGGER_SAW_OTHER_EVENTS : GAP_TRIGGER_SAW_NO_EVENTS;
	case TRIGGER_EXIT:
		return GAP_TRIGGER_SAW_NO_EXIT;
	case TRIGGER_OOM:
		break;
	}
	return GAP_TRIGGER_SAW_NO_OOM;
}

void misses_explain(const struct trigger_misses *misses, const struct trigger *trigger, struct gaps *gaps)
{
	gaps_add(gaps, &(struct gap){ .kind = likely_cause(misses, trigger),
				      .subject = trigger->text,
				      .provider = trigger->provider,
				      .peak = misses->highest,
				      .suggestion = misses->nearest });
}
