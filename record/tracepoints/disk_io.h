// The disk-io profile: one event as each request to a block device completes, on the thread and with the stack that
// made the request.
#pragma once
#include "record/tracepoints/event_set.h"

MUST_CHECK int disk_io_open(struct event_set *set, const struct source_context *context, struct error *err);
