// What the writers of the page's data share. js/data.js describes that data.
#pragma once
#include "base/json.h"
#include "base/text.h"

// An array of the numbers that `value` has while `index` counts up.
#define JSON_COLUMN(json, key, index, count, value)                  \
	do {                                                         \
		json_begin_array(json, key);                         \
		for (size_t index = 0; (index) < (count); (index)++) \
			json_signed(json, NULL, value);              \
		json_end_array(json);                                \
	} while (0)

// A browser would draw control characters as nothing, or change the direction of writing.
static inline void page_put_text(struct json *json, const char *key, const char *text)
{
	CLEANUP(buffer_free) struct buffer printable = { 0 };
	text_put_printable(&printable, text);
	json_string(json, key, buffer_string(&printable));
}
