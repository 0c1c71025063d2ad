// What outgoing calls go to. Calls that differ only in ids or literals have one target.
#pragma once
#include "trace/trace.h"

#define MAX_CALL_TARGETS 8192 // Later ones share one target for each process and kind.

enum call_kind {
	CALL_HTTP,
	CALL_SQL,
	CALL_KIND_COUNT,
};

struct call_target {
	uint32_t index;
	enum call_kind kind;
	const struct trace_process *process;
	// "GET prices:8080/items/{id}", without the method if that is unknown; "select a from t where id = ?".
	const char *title;
	const char
		*server; // "prices:8080", or the database's data source; NULL if unknown. Equal ones are one pointer.
};

// Start with { .trace = ... }.
struct call_targets {
	struct trace *trace;
	struct call_target **items;
	size_t count, capacity;
	struct map by_title, by_command_text;
	struct buffer text, title;
};

// The texts are UTF-16, but for the host. The method and the server may be empty.
const struct call_target *call_targets_get_http(struct call_targets *targets, const struct trace_process *process,
						struct cursor method, const char *host, struct cursor path);
const struct call_target *call_targets_get_sql(struct call_targets *targets, const struct trace_process *process,
					       struct cursor sql, struct cursor server);
void call_targets_free(struct call_targets *targets);

// Appends a URL's path without its query, and with "{id}" for each segment that looks like one.
void put_folded_path(struct buffer *out, const char *path);
