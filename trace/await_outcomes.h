// What an await was for, and how much of it counts. Outcomes pass from a task up to its awaiters.
#pragma once
#include "trace/await_tracker.h"

void await_take_gates(struct async_task *task, const struct async_task *from);
struct outcome await_find_waker(struct await_tracker *tracker, struct waker waker);
struct trace_await await_at(const struct async_task *task, enum await_kind kind);
// Gives out the await if it is the app's, and otherwise adds it to the outcome of the library's method.
void await_count(struct await_tracker *tracker, struct async_task *task, const struct ended_await *ended, bool is_open);
// What the task is known to wait for, without a look at its awaits.
enum await_kind await_own_kind(struct await_tracker *tracker, const struct async_task *task);
// An iterator that has given an item awaits nothing until it is asked for the next.
uint64_t await_begin_ns(const struct await_tracker *tracker, const struct async_task *task);
// Ends an await whose end the trace lacks. It may have ended in the next pause.
void await_abandon(struct await_tracker *tracker, struct async_task *task, uint64_t end_ns);
