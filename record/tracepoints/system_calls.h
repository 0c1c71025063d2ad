// The syscalls profile: one event as each system call returns, with its name, arguments, result, duration and stack.
#pragma once
#include "record/tracepoints/event_set.h"

#define SYSTEM_CALLS_EVENT_COUNT 2

MUST_CHECK int system_calls_open(struct event_set *set, const struct source_context *context, struct error *err);
