#include "dotnet/object_stream.h"

#include "dotnet/object_follower.h"
#include "events/own_events.h"
#include "nettrace-format/runtime_events.h"

struct object_stream {
	struct stream_source *source;
	const struct event_type *object_type, *check_type;
	struct event_sorter sorter;
	struct object_follower *follower;
	uint64_t newest_ns;
	uint64_t *unkept_count;
};

static bool put(void *context, const struct stream_event *given)
{
	struct object_stream *objects = context;
	const struct stream_source *source = objects->source;
	bool is_check = given->id == OWN_LIVE_CHECK;
	struct dotnet_origin origin = { source->pid,
					is_check ? source->pid : given->tid,
					is_check ? source->inner_pid : given->inner_tid,
					given->time_ns,
					given->frames,
					given->frame_count,
					.truncated = given->frame_count >= RUNTIME_FRAME_LIMIT };
	struct dotnet_event event = { is_check ? objects->check_type : objects->object_type, given->payload.pos,
				      .payload_size = given->payload.left };
	bool is_kept = event.type && queue_put_event(source->queue, &origin, &event);
	*objects->unkept_count += !is_kept;
	return is_kept;
}

static void add_gap(void *context)
{
	struct stream_source *source = ((struct object_stream *)context)->source;
	runtime_gaps_add(source->queue, GAP_OBJECTS_NOT_FOLLOWED, source->process, &source->added_gaps);
}

struct object_stream *object_stream_create(struct stream_source *source, unsigned pointer_size, uint64_t *unkept_count)
{
	struct object_stream *objects = xmalloc(sizeof(*objects));
	*objects = (struct object_stream){
		source,
		event_types_add(source->types, &own_live_object),
		event_types_add(source->types, &own_live_check),
		.follower = object_follower_create((struct follower_output){ put, add_gap, objects }, pointer_size),
	};
	objects->unkept_count = unkept_count;
	return objects;
}

void object_stream_destroy(struct object_stream *objects, uint64_t end_ns)
{
	if (!objects)
		return;
	object_stream_flush(objects);
	object_follower_end(objects->follower, MAX(end_ns, objects->newest_ns));
	object_follower_destroy(objects->follower);
	event_sorter_free(&objects->sorter);
	free(objects);
}

bool object_stream_wants(const struct event_schema *schema)
{
	static const uint32_t ids[] = { FOLLOWED_EVENT_IDS };
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		if (schema->id == ids[i])
			return strcmp(schema->provider, PROVIDER_RUNTIME) == 0;
	return false;
}

static void follow(void *follower, const struct stream_event *event)
{
	object_follower_feed(follower, event);
}

void object_stream_add(struct object_stream *objects, const struct nettrace_event *event, uint64_t time_ns)
{
	uint32_t id = event->metadata->schema->id;
	struct stream_event held = { time_ns, id, .payload = cursor_over(event->payload, event->payload_size) };
	if (id == RUNTIME_ALLOCATION_SAMPLED || id == RUNTIME_ALLOCATION_TICK) {
		held.inner_tid = event->tid;
		held.tid = thread_ids_translate(&objects->source->threads, held.inner_tid, time_ns);
		held.frames = event->frames;
		held.frame_count = MIN(event->frame_count, RUNTIME_FRAME_LIMIT);
	}
	event_sorter_add(&objects->sorter, &held);
	objects->newest_ns = MAX(objects->newest_ns, time_ns);
	if (event->sorted)
		event_sorter_release(&objects->sorter, time_ns, follow, objects->follower);
	event_sorter_make_room(&objects->sorter, follow, objects->follower);
}

void object_stream_lose(struct object_stream *objects, uint64_t until_ns)
{
	object_follower_lose(objects->follower, until_ns);
}

bool object_stream_holds_events(const struct object_stream *objects)
{
	return objects->sorter.count;
}

void object_stream_flush(struct object_stream *objects)
{
	event_sorter_release(&objects->sorter, UINT64_MAX, follow, objects->follower);
}
