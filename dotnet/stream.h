// Turns the bytes of one session's stream into messages on the queue. It does no I/O on the stream.
#pragma once
#include "dotnet/buffer_size.h"
#include "dotnet/event_layouts.h"
#include "dotnet/meter_client.h"
#include "dotnet/runtime_gaps.h"
#include "dotnet/thread_ids.h"

#define RUNTIME_FRAME_LIMIT 100

struct dotnet_stream;

enum stream_content {
	STREAM_EVENTS,	// What the user asked for.
	STREAM_BACKUP,	// The same, beside user_events.
	STREAM_OBJECTS, // What object_follower.h needs.
	STREAM_NAMES,	// Methods and modules, live or from a rundown.
};

// The process that a stream comes from, and where its messages go.
struct stream_source {
	pid_t pid;
	pid_t inner_pid;
	const struct proc_status *process; // For its gaps.
	uint64_t added_gaps;
	int64_t clock_offset_ns;
	struct thread_ids threads;
	bool hide_method_loads; // From the user's events.
	bool hide_details;	// TRIAGE_HIDDEN_IDS.
	bool lists_precompiled_generics;
	bool has_managed_lock_owners; // See managed_ids.h.
	bool pads_stacks;	      // In the runtime's buffer, every stack takes the room of the longest.
	bool names_lost;	      // Set when a method or module was dropped, by the runtime or for want of room.
	struct dotnet_queue *queue;
	struct event_layouts *layouts;
	struct event_types *types;
};

// Borrows source. The session was asked for at asked_ns, with that buffer.
struct dotnet_stream *stream_create(enum stream_content content, struct stream_source *source, uint64_t asked_ns,
				    struct buffer_size buffer);
// Reports the losses that it still holds.
void stream_destroy(struct dotnet_stream *stream);

// For a side session. Older runtimes do not filter by id, so the stream does. The profile is borrowed.
void stream_set_side(struct dotnet_stream *stream, const struct side_profile *profile);
// For the session of meters. The client, which is borrowed, chooses among the events.
void stream_set_meters(struct dotnet_stream *stream, struct meter_client *client);
// Leave out the events before that time, and those from that time on.
void stream_keep_from(struct dotnet_stream *stream, uint64_t time_ns);
void stream_keep_until(struct dotnet_stream *stream, uint64_t time_ns);

// A failure is final. It means that the stream is malformed, or with -ENOMEM that it outgrew the memory budget.
MUST_CHECK int stream_feed(struct dotnet_stream *stream, const void *bytes, size_t size);
bool stream_has_ended(const struct dotnet_stream *stream);
// Reports the losses that it holds, if it has been quiet for so long that nothing more will be learnt of their cause.
void stream_report_if_quiet(struct dotnet_stream *stream, uint64_t now_ns);

// When a STREAM_OBJECTS has been quiet for long enough that the events which it holds are in order; or UINT64_MAX.
uint64_t stream_objects_due_ns(const struct dotnet_stream *stream);
void stream_flush_objects(struct dotnet_stream *stream);

// For the side session of requests: whether it is too young to hold the slower ones whole.
bool stream_has_slow_requests(const struct dotnet_stream *stream);

struct stream_progress {
	uint64_t complete_ns; // Every event before this time has come, or was lost.
	uint64_t fed_ns;
	uint64_t event_count, newest_event_ns; // Of those that it has kept. A side session counts by weight.
	double request_rate;		       // Starts in a second, of the side session of requests.
	unsigned buffer_mb;
	bool is_heavy; // Its events may be piling up in the runtime.
};

struct stream_progress stream_progress(const struct dotnet_stream *stream);
