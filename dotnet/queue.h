// Carries the runtimes' events and names from one thread, the producer, to another, the consumer. The producer collects
// messages in a batch without a lock, and hands each batch over whole.
#pragma once
#include "dotnet/seen_providers.h"

struct dotnet_queue;

// Events may fill the queue's share of memory. Methods and modules have as much again, so a flood of events displaces
// none.
struct dotnet_queue *queue_create(void);
// Closes the descriptors that were never delivered.
void queue_destroy(struct dotnet_queue *queue);

// For the producer. Everything is copied. False if there is no room.
MUST_CHECK bool queue_put_event(struct dotnet_queue *queue, const struct dotnet_origin *origin,
				const struct dotnet_event *event);
MUST_CHECK bool queue_put_method(struct dotnet_queue *queue, pid_t pid, const struct dotnet_method *method);
MUST_CHECK bool queue_put_module(struct dotnet_queue *queue, pid_t pid, const struct dotnet_module *module);
// Left out while the queue is full for events, so that it displaces no method.
void queue_put_il_map(struct dotnet_queue *queue, pid_t pid, const struct dotnet_il_map *map);
// These always fit. The queue takes map_fd over.
void queue_put_names(struct dotnet_queue *queue, pid_t pid, enum dotnet_names names, int map_fd);
void queue_put_lost(struct dotnet_queue *queue, pid_t pid, uint64_t time_ns, uint64_t count);
bool queue_is_full(const struct dotnet_queue *queue);
// Hands over what was put so far, and learns how much room the consumer has made.
void queue_flush(struct dotnet_queue *queue);

// For the consumer: an eventfd that is signalled when the queue is full, to be watched edge-triggered; or -1.
int queue_wake_fd(const struct dotnet_queue *queue);
// Calls the handlers for everything that was flushed, and adds each event's provider to `seen`.
void queue_deliver(struct dotnet_queue *queue, struct seen_providers *seen, const struct dotnet_handlers *handlers,
		   void *context);
