#include "record/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

#define MAX_NOTES 32

void notes_add(struct notes *notes, const char *format, ...)
{
	char text[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < notes->count; i++)
		if (strcmp(notes->items[i], text) == 0)
			return;
	if (notes->count <= MAX_NOTES) {
		char *note = xstrdup(notes->count < MAX_NOTES ? text : "Further notes were left out.");
		*ARRAY_PUSH(notes->items, notes->count, notes->capacity) = note;
	}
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
