// An analysis's answer: a tree of typed values, its warnings, and the layout in which people read it.
//
// The tree is the JSON document. The layout is a list of lines and of the tree's tables. Values keep their units, and
// only render/ turns them into digits, so an analysis formats nothing and escapes nothing.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

enum result_type {
	RESULT_NULL,
	RESULT_BOOL,
	RESULT_TEXT,
	RESULT_INTEGER,	    // An id or a code, which has no separators. It is signed.
	RESULT_PID,	    // With its host as the text: 123@node-a, and in JSON a member `host` beside it.
	RESULT_COUNT,	    // 12,345
	RESULT_BYTES,	    // 1.2 MB
	RESULT_NANOSECONDS, // 12.3 ms, and whole nanoseconds in JSON. For weights.
	RESULT_TIME,	    // 12.3 ms, and milliseconds in JSON. Its key ends in "Ms".
	RESULT_SHARE,	    // 99.7 %, and a fraction of 1 in JSON.
	RESULT_REAL,	    // 0.25, 12.3 or 1,234
	RESULT_SPARKLINE,   // A list of reals and nulls, which text draws as bars.
	RESULT_SENTENCE,    // A text in which each "{}" stands for the next item, and "{s}" for a plural's ending.
	RESULT_RECORD,
	RESULT_LIST, // A list of records is a table.
};

struct result_value {
	enum result_type type;
	bool is_text_only; // JSON leaves it out.
	const char *key;   // Of a record's member.
	const char *text;
	union {
		uint64_t number; // Times are nanoseconds. Of a list: how many more items there were than it holds.
		double real;
	};
	uint64_t whole; // Of which a share's number is a part.
	struct result_value *const *items;
	size_t item_count, item_capacity;
};

// These make values to pass on. They borrow their texts and items; a result copies what it is given.
#define VALUE_NULL ((struct result_value){ .type = RESULT_NULL })
#define VALUE_TRUTH(truth) ((struct result_value){ RESULT_BOOL, .number = (bool)(truth) })
#define VALUE_TEXT(text_or_null) ((struct result_value){ RESULT_TEXT, .text = (text_or_null) })
#define VALUE_INTEGER(integer) ((struct result_value){ RESULT_INTEGER, .number = (integer) })
#define VALUE_PID_ON(host, pid) ((struct result_value){ RESULT_PID, .text = (host)->label, .number = (pid) })
#define VALUE_PID(process) VALUE_PID_ON((process)->host, (process)->pid)
#define VALUE_COUNT(count) ((struct result_value){ RESULT_COUNT, .number = (count) })
#define VALUE_BYTES(bytes) ((struct result_value){ RESULT_BYTES, .number = (bytes) })
#define VALUE_NANOSECONDS(ns) ((struct result_value){ RESULT_NANOSECONDS, .number = (ns) })
#define VALUE_TIME(ns) ((struct result_value){ RESULT_TIME, .number = (ns) })
#define VALUE_SHARE(part, all) ((struct result_value){ RESULT_SHARE, .number = (part), .whole = (all) })
#define VALUE_REAL_NUMBER(value) ((struct result_value){ RESULT_REAL, .real = (value) })
#define VALUE_SPARKLINE ((struct result_value){ .type = RESULT_SPARKLINE })
#define VALUE_RECORD ((struct result_value){ .type = RESULT_RECORD })
#define VALUE_LIST ((struct result_value){ .type = RESULT_LIST })

// A sentence as a value: SENTENCE("{} of {}", VALUE_COUNT(a), VALUE_TEXT(name)). The pattern is never a user's text.
// In "{} wait{s}", the ending is left out if the last count before it is 1.
#define SENTENCE(pattern, ...)                                                                               \
	result_sentence(pattern, (struct result_value[]){ __VA_ARGS__ },                                     \
			(struct result_value * [ARRAY_SIZE(((struct result_value[]){ __VA_ARGS__ }))]){ 0 }, \
			ARRAY_SIZE(((struct result_value[]){ __VA_ARGS__ })))
struct result_value result_sentence(const char *pattern, struct result_value *values, struct result_value **pointers,
				    size_t count);

// A list of these ends with a zeroed one.
struct result_column {
	const char *key; // Of the rows' member that it shows.
	const char
		*heading; // It may reach left over a column that has none. A table without any continues the last one.
	int width;	  // 0 for the last column, which is aligned left.
};

// A line, a line that gives a name its value, or a table.
struct result_block {
	char *name;
	struct result_value *value;
	struct result_column *columns; // NULL for a line.
	size_t row_limit;
	bool starts_section; // The warnings precede it, as they do a table.
};

// What an answer rests on.
struct result_basis {
	uint64_t count;
	const char *what; // "samples"; NULL until it is said.
	uint64_t enough;  // Fewer are thin.
};

// Start with RESULT_EMPTY.
struct result {
	struct result_value root;
	struct result_value warnings; // In text they precede the first table.
	const char *damage;	      // The trace's own warning, borrowed. A verb has printed it on opening the trace.
	bool fails_check;	      // It exceeds a limit that the user has set.
	struct result_basis basis;
	const struct result_value *scope_line; // In the tree, or NULL. In text it precedes the warnings.
	struct result_block *blocks;
	size_t block_count, block_capacity;
};

#define RESULT_EMPTY ((struct result){ .root = VALUE_RECORD, .warnings = VALUE_LIST })
// Also serves as a CLEANUP guard.
void result_free(struct result *result);

// Adds a member to a record, or with a NULL key an item to a list. Returns the copy, which never moves.
struct result_value *result_put(struct result_value *parent, const char *key, struct result_value value);
// The same for what only the layout needs, such as a share that a program can work out.
struct result_value *result_put_text_only(struct result_value *parent, const char *key, struct result_value value);
// NULL if the record has no such member.
const struct result_value *result_get(const struct result_value *record, const char *key);

// With fewer, a share can be off by more than 10 points, and a 99th percentile is only the maximum.
#define ENOUGH_SAMPLES 100

// Says how many of what the answer was made from. `what` is a plural, and is borrowed. `enough` is 0 where each
// occurrence is counted, so that few of them are an answer too.
void result_rests_on(struct result *result, uint64_t count, const char *what, uint64_t enough);
// Says why the answer may be weaker than it looks.
void result_warn(struct result *result, struct result_value warning);

// These add to the layout.
void result_show_line(struct result *result, struct result_value line);
void result_show_section(struct result *result, struct result_value title); // An empty line, and the title.
void result_show_fact(struct result *result, const char *name, struct result_value value);
// Shows a table of the tree, unless it is empty: its first rows, and how many more there are. The columns are copied,
// but not their texts.
void result_show_table(struct result *result, struct result_value *table, const struct result_column *columns,
		       size_t row_limit);
