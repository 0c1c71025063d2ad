// RecTrace/AwaitSite: one await in an async method, as its IL has it. The rows of a method follow its lines.
#pragma once
#include "base/buffer.h"
#include "nettrace-format/schema.h"

extern const struct event_schema own_await_site;

struct await_site {
	const char *type; // Of the state machine, as the method's row has it.
	uint32_t il_offset;
	const char *file; // "" and 0 if they are not known.
	uint32_t line;
	bool is_task;
	const char *callee; // See il_await_callee.
};

void await_site_put(struct buffer *out, const struct await_site *site);
