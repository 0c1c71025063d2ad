#include "dotnet/queue.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "base/buffer.h"
#include "base/memory_budget.h"
#include "linux/clock.h"

#define KEPT_CAPACITY (1 << 20) // A buffer that a burst made larger than this is given back.
#define ROOM_PATIENCE_NS (100 * NS_PER_MS)

enum message_kind {
	MESSAGE_EVENT,
	MESSAGE_METHOD,
	MESSAGE_MODULE,
	MESSAGE_IL_MAP,
	MESSAGE_NAMES,
	MESSAGE_LOST,
	MESSAGE_GAP,
	MESSAGE_REACHED,
	MESSAGE_ATTACHED,
	MESSAGE_PAUSE,
	MESSAGE_METADATA,
};

// One of the bodies below follows it, then what that body's pointers pointed at, then padding.
struct queue_message {
	uint32_t size;
	enum message_kind kind;
	pid_t pid;
	uint64_t body[];
};

struct event_body {
	struct dotnet_origin origin;
	struct dotnet_event event;
};

struct names_body {
	enum dotnet_names names;
	int map_fd;
};

struct lost_body {
	enum loss_place place;
	uint64_t count;
};

struct reached_body {
	uint64_t time_ns;
	struct reached_runtime runtime;
};

struct metadata_body {
	struct event_schema *schema;
};

struct dotnet_queue {
	int wake_fd;
	struct buffer batch;	// The producer's.
	size_t waiting_size;	// The producer's knowledge of waiting.size.
	bool consumer_is_stuck; // The producer waited in vain, and no room has been made since.
	pthread_mutex_t lock;
	pthread_cond_t emptied;
	struct buffer waiting; // Under the lock.
	struct buffer taken;   // The consumer's,
	size_t delivered_size; // and how far it has come in that.
};

struct dotnet_queue *queue_create(void)
{
	struct dotnet_queue *queue = xcalloc(1, sizeof(*queue));
	queue->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pthread_cond_init(&queue->emptied, NULL);
	pthread_mutex_init(&queue->lock, NULL);
	return queue;
}

static struct queue_message *message_at(const struct buffer *messages, size_t offset)
{
	return offset < messages->size ? (struct queue_message *)(messages->data + offset) : NULL;
}

static void free_messages(struct buffer *messages, size_t from)
{
	struct queue_message *message;
	for (size_t at = from; (message = message_at(messages, at)); at += message->size) {
		if (message->kind == MESSAGE_NAMES)
			closep(&((struct names_body *)message->body)->map_fd);
		else if (message->kind == MESSAGE_METADATA)
			free(((struct metadata_body *)message->body)->schema);
	}
	buffer_free(messages);
}

void queue_destroy(struct dotnet_queue *queue)
{
	if (!queue)
		return;
	free_messages(&queue->batch, 0);
	free_messages(&queue->waiting, 0);
	free_messages(&queue->taken, queue->delivered_size);
	closep(&queue->wake_fd);
	pthread_cond_destroy(&queue->emptied);
	pthread_mutex_destroy(&queue->lock);
	free(queue);
}

int queue_wake_fd(const struct dotnet_queue *queue)
{
	return queue->wake_fd;
}

static size_t used_size(const struct dotnet_queue *queue)
{
	return queue->waiting_size + queue->batch.size;
}

bool queue_is_full(const struct dotnet_queue *queue)
{
	return used_size(queue) >= memory_share(MEMORY_DOTNET_QUEUE);
}

// The queue cannot hold all that a runtime may send in one burst. So the producer calls the consumer and
// waits for it, but only briefly: a stream that is not read can hold up its application.
static void await_room(struct dotnet_queue *queue)
{
	if (!queue_is_full(queue) || queue->wake_fd < 0 || queue->consumer_is_stuck)
		return;
	queue_flush(queue);
	eventfd_write(queue->wake_fd, 1);
	struct timespec deadline = clock_deadline(ROOM_PATIENCE_NS);
	pthread_mutex_lock(&queue->lock);
	while (queue->waiting.size && !queue->consumer_is_stuck)
		queue->consumer_is_stuck = pthread_cond_timedwait(&queue->emptied, &queue->lock, &deadline) != 0;
	queue->waiting_size = queue->waiting.size;
	pthread_mutex_unlock(&queue->lock);
}

static bool has_room_for_names(struct dotnet_queue *queue)
{
	await_room(queue);
	return used_size(queue) < 2 * memory_share(MEMORY_DOTNET_QUEUE);
}

// Returns where the extra bytes go.
static uint8_t *put_message(struct dotnet_queue *queue, enum message_kind kind, pid_t pid, const void *body,
			    size_t body_size, size_t extra_size)
{
	size_t size = ALIGN_UP(sizeof(struct queue_message) + body_size + extra_size, sizeof(uint64_t));
	struct queue_message *message = (struct queue_message *)buffer_extend(&queue->batch, size);
	*message = (struct queue_message){ .size = size, .kind = kind, .pid = pid };
	return mempcpy(message->body, body, body_size);
}

static uint8_t *put_bytes(uint8_t *out, const void *bytes, size_t size)
{
	return bytes ? mempcpy(out, bytes, size) : out;
}

bool queue_put_event(struct dotnet_queue *queue, const struct dotnet_origin *origin, const struct dotnet_event *event)
{
	await_room(queue);
	if (!memory_share_holds(MEMORY_DOTNET_QUEUE, used_size(queue)))
		return false;
	struct event_body body = { *origin, *event };
	size_t frames_size = origin->frame_count * sizeof(uint64_t);
	size_t ids_size = (event->activity_id ? GUID_SIZE : 0) + (event->related_activity_id ? GUID_SIZE : 0);
	uint8_t *out = put_message(queue, MESSAGE_EVENT, origin->pid, &body, sizeof(body),
				   frames_size + ids_size + event->payload_size);
	out = put_bytes(out, origin->frames, frames_size);
	out = put_bytes(out, event->activity_id, GUID_SIZE);
	out = put_bytes(out, event->related_activity_id, GUID_SIZE);
	put_bytes(out, event->payload, event->payload_size);
	return true;
}

static void put_with_strings(struct dotnet_queue *queue, enum message_kind kind, pid_t pid, const void *body,
			     size_t body_size, const char *const *strings, size_t count)
{
	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += strlen(strings[i]) + 1;
	uint8_t *out = put_message(queue, kind, pid, body, body_size, size);
	for (size_t i = 0; i < count; i++)
		out = put_bytes(out, strings[i], strlen(strings[i]) + 1);
}

bool queue_put_method(struct dotnet_queue *queue, pid_t pid, const struct dotnet_method *method)
{
	if (!has_room_for_names(queue))
		return false;
	const char *strings[] = { method->type, method->name, method->signature };
	put_with_strings(queue, MESSAGE_METHOD, pid, method, sizeof(*method), strings, ARRAY_SIZE(strings));
	return true;
}

bool queue_put_module(struct dotnet_queue *queue, pid_t pid, const struct dotnet_module *module)
{
	if (!has_room_for_names(queue))
		return false;
	const char *strings[] = { module->path, module->pdb_path };
	put_with_strings(queue, MESSAGE_MODULE, pid, module, sizeof(*module), strings, ARRAY_SIZE(strings));
	return true;
}

bool queue_put_il_map(struct dotnet_queue *queue, pid_t pid, const struct dotnet_il_map *map)
{
	size_t size = (size_t)map->count * IL_MAP_ENTRY_SIZE;
	await_room(queue);
	if (queue_is_full(queue))
		return false;
	put_bytes(put_message(queue, MESSAGE_IL_MAP, pid, map, sizeof(*map), size), map->offsets, size);
	return true;
}

void queue_put_names(struct dotnet_queue *queue, pid_t pid, enum dotnet_names names, int map_fd)
{
	struct names_body body = { names, map_fd };
	put_message(queue, MESSAGE_NAMES, pid, &body, sizeof(body), 0);
}

void queue_put_lost(struct dotnet_queue *queue, pid_t pid, enum loss_place place, uint64_t count)
{
	struct lost_body body = { place, count };
	put_message(queue, MESSAGE_LOST, pid, &body, sizeof(body), 0);
}

void queue_put_gap(struct dotnet_queue *queue, const struct gap *gap)
{
	const char *strings[] = { gap->process_name ?: "", gap->subject ?: "", gap->provider ?: "",
				  gap->suggestion ?: "",   gap->cause ?: "",   gap->remedy ?: "" };
	put_with_strings(queue, MESSAGE_GAP, gap->pid, gap, sizeof(*gap), strings, ARRAY_SIZE(strings));
}

void queue_put_reached(struct dotnet_queue *queue, pid_t pid, uint64_t time_ns, const struct reached_runtime *runtime)
{
	struct reached_body body = { time_ns, *runtime };
	put_message(queue, MESSAGE_REACHED, pid, &body, sizeof(body), 0);
}

void queue_put_attached(struct dotnet_queue *queue, pid_t pid, uint64_t time_ns)
{
	put_message(queue, MESSAGE_ATTACHED, pid, &time_ns, sizeof(time_ns), 0);
}

void queue_put_pause(struct dotnet_queue *queue, pid_t pid, const struct side_pause *pause)
{
	put_message(queue, MESSAGE_PAUSE, pid, pause, sizeof(*pause), 0);
}

void queue_put_metadata(struct dotnet_queue *queue, pid_t pid, const struct event_schema *schema)
{
	struct metadata_body body = { schema_copy(schema) };
	put_message(queue, MESSAGE_METADATA, pid, &body, sizeof(body), 0);
}

static void swap_buffers(struct buffer *a, struct buffer *b)
{
	struct buffer kept = *a;
	*a = *b;
	*b = kept;
}

void queue_flush(struct dotnet_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->consumer_is_stuck &= queue->waiting.size > 0;
	if (queue->waiting.size)
		buffer_put(&queue->waiting, queue->batch.data, queue->batch.size);
	else if (queue->batch.size)
		swap_buffers(&queue->waiting, &queue->batch);
	queue->waiting_size = queue->waiting.size;
	pthread_mutex_unlock(&queue->lock);
	queue->batch.size = 0;
	if (queue->batch.capacity > 3 * memory_share(MEMORY_DOTNET_QUEUE)) // The share has shrunk.
		buffer_free(&queue->batch);
}

static bool deliver_event(struct event_body *body, const struct queue_consumer *consumer)
{
	body->origin.frames = (const uint64_t *)(body + 1);
	const uint8_t *next = (const uint8_t *)(body->origin.frames + body->origin.frame_count);
	if (body->event.activity_id) {
		body->event.activity_id = next;
		next += GUID_SIZE;
	}
	if (body->event.related_activity_id) {
		body->event.related_activity_id = next;
		next += GUID_SIZE;
	}
	body->event.payload = next;
	enum backup_verdict verdict =
		body->origin.is_backup ? consumer->judge(consumer->owner, &body->origin, &body->event) : BACKUP_WANTED;
	if (verdict == BACKUP_WANTED) {
		seen_providers_add(consumer->seen, &body->event);
		consumer->handlers->event(consumer->context, &body->origin, &body->event);
	}
	return verdict != BACKUP_NOT_YET;
}

static const char *next_string(const char *text)
{
	return text + strlen(text) + 1;
}

static void deliver_gap(struct gap *gap, const struct queue_consumer *consumer)
{
	const char **strings[] = { &gap->process_name, &gap->subject, &gap->provider,
				   &gap->suggestion,   &gap->cause,   &gap->remedy };
	const char *text = (const char *)(gap + 1);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++, text = next_string(text))
		*strings[i] = *text ? text : NULL;
	consumer->seen->has_missed_events |= gap->from_ns && gap_kinds[gap->kind].is_uncounted;
	consumer->handlers->gap(consumer->context, gap);
}

// False if the message has to wait.
static bool deliver(struct queue_message *message, const struct queue_consumer *consumer)
{
	const struct dotnet_handlers *handlers = consumer->handlers;
	void *context = consumer->context, *body = message->body;
	switch (message->kind) {
	case MESSAGE_EVENT:
		return deliver_event(body, consumer);
	case MESSAGE_METHOD: {
		struct dotnet_method *method = body;
		method->type = (const char *)(method + 1);
		method->name = next_string(method->type);
		method->signature = next_string(method->name);
		handlers->method(context, message->pid, method);
		break;
	}
	case MESSAGE_MODULE: {
		struct dotnet_module *module = body;
		module->path = (const char *)(module + 1);
		module->pdb_path = next_string(module->path);
		handlers->module(context, message->pid, module);
		break;
	}
	case MESSAGE_IL_MAP: {
		struct dotnet_il_map *map = body;
		map->offsets = (const uint8_t *)(map + 1);
		handlers->il_map(context, message->pid, map);
		break;
	}
	case MESSAGE_NAMES: {
		const struct names_body *names = body;
		handlers->names(context, message->pid, names->names, names->map_fd);
		break;
	}
	case MESSAGE_LOST: {
		const struct lost_body *lost = body;
		consumer->seen->has_missed_events = true;
		handlers->lost(context, SOURCE_STREAM, lost->place, lost->count);
		break;
	}
	case MESSAGE_GAP:
		deliver_gap(body, consumer);
		break;
	case MESSAGE_REACHED: {
		const struct reached_body *reached = body;
		handlers->reached(context, message->pid, reached->time_ns, &reached->runtime);
		break;
	}
	case MESSAGE_ATTACHED:
		handlers->attached(context, message->pid, *(const uint64_t *)body);
		break;
	case MESSAGE_PAUSE:
		handlers->pause(context, message->pid, body);
		break;
	case MESSAGE_METADATA: {
		CLEANUP(freep) struct event_schema *schema = ((struct metadata_body *)body)->schema;
		consumer->learn(consumer->owner, message->pid, schema);
		break;
	}
	}
	return true;
}

static bool deliver_taken(struct dotnet_queue *queue, const struct queue_consumer *consumer)
{
	struct queue_message *message;
	for (; (message = message_at(&queue->taken, queue->delivered_size)); queue->delivered_size += message->size)
		if (!deliver(message, consumer))
			return false;
	if (queue->taken.capacity > KEPT_CAPACITY && queue->taken.size < queue->taken.capacity / 8)
		buffer_free(&queue->taken);
	queue->taken.size = queue->delivered_size = 0;
	return true;
}

bool queue_deliver(struct dotnet_queue *queue, const struct queue_consumer *consumer)
{
	if (queue->taken.size && !deliver_taken(queue, consumer))
		return false;
	pthread_mutex_lock(&queue->lock);
	swap_buffers(&queue->waiting, &queue->taken);
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->emptied);
	return deliver_taken(queue, consumer);
}
