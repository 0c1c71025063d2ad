#include "record/flight/misses.h"

#include "base/text.h"
#include "linux/clock.h"

#define MAX_COMPARED_LENGTH 128 // The names are a traced process's, and comparing takes the product of two lengths.

void misses_free(struct misses *misses)
{
	free(misses->nearest);
}

void misses_add_level(struct misses *misses, double level)
{
	misses->count++;
	misses->highest = MAX(misses->highest, level);
}

void misses_add_name(struct misses *misses, const struct trigger *trigger, const char *name)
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

static void put_event_cause(struct buffer *text, const struct misses *misses, const struct trigger *trigger)
{
	if (trigger->is_tracepoint)
		buffer_text(text, "no recorded process had that tracepoint.");
	else if (misses->count)
		buffer_printf(text, "%s gave events, but none of that name.", trigger->provider);
	else
		buffer_printf(text,
			      "%s gave no events. Check its name, whose case matters, and that a recorded .NET process "
			      "has it.",
			      trigger->provider);
}

static void put_cause(struct buffer *text, const struct misses *misses, const struct trigger *trigger)
{
	switch (trigger->kind) {
	case TRIGGER_GC_PAUSE:
		if (misses->count)
			buffer_printf(text, "the longest pause was %.1f ms.", misses->highest / NS_PER_MS);
		else
			buffer_text(text, "no collection was seen.");
		break;
	case TRIGGER_EXCEPTION:
		buffer_text(text, misses->count ? "only other types were thrown, and derived ones do not match."
						: "no exception was seen.");
		break;
	case TRIGGER_ACTIVITY:
		buffer_text(text, "no activity of a recorded provider lasted that long.");
		break;
	case TRIGGER_CPU:
		buffer_printf(text, "the highest load was %.0f %%.", misses->highest);
		break;
	case TRIGGER_EVENT:
		put_event_cause(text, misses, trigger);
		break;
	case TRIGGER_EXIT:
		buffer_text(text, "no .NET process or named target ended.");
		break;
	case TRIGGER_OOM:
		buffer_text(text, "no recorded process ran out of memory.");
		break;
	}
}

void misses_explain(const struct misses *misses, const struct trigger *trigger, struct notes *notes)
{
	CLEANUP(buffer_free) struct buffer cause = { 0 };
	put_cause(&cause, misses, trigger);
	if (misses->nearest)
		buffer_printf(&cause, " Did you mean %s?", misses->nearest);
	notes_add(notes, "Trigger %s never fired: %s", trigger->text, buffer_string(&cause));
}
