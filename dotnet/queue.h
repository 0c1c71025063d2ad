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
MUST_CHECK bool queue_put_il_map(struct dotnet_queue *queue, pid_t pid, const struct dotnet_il_map *map);
// These always fit. The queue takes map_fd over.
void queue_put_names(struct dotnet_queue *queue, pid_t pid, enum dotnet_names names, int map_fd);
void queue_put_lost(struct dotnet_queue *queue, pid_t pid, enum loss_place place, uint64_t count);
void queue_put_gap(struct dotnet_queue *queue, const struct gap *gap);
void queue_put_reached(struct dotnet_queue *queue, pid_t pid, uint64_t time_ns, const struct reached_runtime *runtime);
void queue_put_attached(struct dotnet_queue *queue, pid_t pid, uint64_t time_ns);
void queue_put_pause(struct dotnet_queue *queue, pid_t pid, const struct side_pause *pause);
void queue_put_metadata(struct dotnet_queue *queue, pid_t pid, const struct event_schema *schema);
bool queue_is_full(const struct dotnet_queue *queue);
// Hands over what was put so far, and learns how much room the consumer has made.
void queue_flush(struct dotnet_queue *queue);

// For the consumer: an eventfd that is signalled when the queue is full, to be watched edge-triggered; or -1.
int queue_wake_fd(const struct dotnet_queue *queue);

enum backup_verdict {
	BACKUP_WANTED,
	BACKUP_DUPLICATE,
	BACKUP_NOT_YET, // It and all behind it stay in the queue.
};

struct queue_consumer {
	const struct dotnet_handlers *handlers;
	void *context;
	struct seen_providers *seen;
	// For the events and the metadata of backup streams.
	void *owner;
	enum backup_verdict (*judge)(void *owner, const struct dotnet_origin *origin, const struct dotnet_event *event);
	void (*learn)(void *owner, pid_t pid, const struct event_schema *schema);
};

// Calls the handlers for what was flushed. False if some of it has to wait.
bool queue_deliver(struct dotnet_queue *queue, const struct queue_consumer *consumer);
