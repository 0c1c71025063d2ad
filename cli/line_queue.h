// A bounded queue of lines, with a thread that writes them to a descriptor. One other thread fills it.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

struct line_queue;

// Borrows fd.
struct line_queue *line_queue_create(int fd);
void line_queue_destroy(struct line_queue *queue);

// Where to append whole lines; NULL while the queue is full, and once the reader has gone.
struct buffer *line_queue_space(struct line_queue *queue);
// Hands the appended lines to the thread.
void line_queue_flush(struct line_queue *queue);
// Ends the thread, after at most that long. Returns how many appended lines were not written.
uint64_t line_queue_finish(struct line_queue *queue, unsigned patience_s);
