// What lasts from one event to another, which may be on a different thread: GC pauses and start/stop activities. They
// become tracks of their process.
#pragma once
#include "report/convert/timeline.h"

struct spans;

// Borrows both. Memory is bounded: beyond SPANS_MAX_OPEN unfinished activities, a start is shown as an instant.
#define SPANS_MAX_OPEN 65536
struct spans *spans_create(struct timeline *timeline, const struct view_contents *contents);
// Takes every event of a scan.
void spans_add(struct spans *spans, const struct view_event *event);
// Writes what is unfinished, and frees everything.
void spans_finish(struct spans *spans);
