#include "events/notes.h"

#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"

#define MAX_NOTES 32
#define MAX_SKIPS 6

static bool has(const struct notes *notes, const char *text)
{
	for (size_t i = 0; i < notes->count; i++)
		if (strcmp(notes->items[i], text) == 0)
			return true;
	return false;
}

void notes_add(struct notes *notes, const char *format, ...)
{
	CLEANUP(freep) char *text = FORMAT_ARGUMENTS(format);
	if (notes->count <= MAX_NOTES && !has(notes, text)) {
		char *note = xstrdup(notes->count < MAX_NOTES ? text : "Further notes were left out.");
		*ARRAY_PUSH(notes->items, notes->count, notes->capacity) = note;
	}
}

void notes_add_skip(struct notes *notes, const char *format, ...)
{
	CLEANUP(freep) char *text = FORMAT_ARGUMENTS(format);
	if (!has(notes, text))
		notes_add(notes, "%s",
			  notes->skip_count++ < MAX_SKIPS ? text : "More files or processes were skipped like these.");
}

void notes_add_error(struct notes *notes, const char *consequence, const struct error *err)
{
	notes_add(notes, "%s: %s.%s%s", consequence, err->cause, *err->remedy ? " " : "", err->remedy);
}

void notes_free(struct notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		free(notes->items[i]);
	free(notes->items);
	*notes = (struct notes){ 0 };
}
