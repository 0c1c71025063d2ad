// Pairs the starts and stops of EventSources' activities, where the events tell which belong together.
//
// A stop is of the same kind as its start: it has the same process and name, as Request/Stop and Request/Start have.
// Within a kind, these tell the pair, best first:
//
// 1. An id in DiagnosticSource's arguments: of a span, an HTTP call, or a command of Entity Framework or SqlClient.
//    Npgsql's own events have none, so its command takes the id of the span that it opens, and ends with that.
//    A task of MSBuild's has an id in its fields. The stop of a target may have its project's id, and its name then
//    tells.
// 2. The activity id, unless several open starts have it. .NET 10 repeats ids, and the stop of an asynchronous call may
//    have its caller's id or none.
// 3. No other start is open, in a process whose events are all known.
// 4. The thread, if no stop of the kind ever comes on a thread without a start.
//
// The last two need to know the whole trace, so they apply only after a rehearsal, and only if nothing was lost.
#pragma once
#include <sys/queue.h>

#include "events/activity_path.h"
#include "events/event_description.h"

#define ACTIVITY_ROLES (ROLE_BIT(ROLE_ACTIVITY_START) | ROLE_BIT(ROLE_ACTIVITY_STOP))
#define BUILD_TASK PROVIDER_BUILD "/ExecuteTask"
#define ACTIVITIES_MAX_OPEN 65536 // Past this, the oldest is given up.

enum activity_outcome {
	ACTIVITY_PAIRED,
	ACTIVITY_UNPAIRED,   // It may have stopped, but no stop can be told to be its own.
	ACTIVITY_UNFINISHED, // No stop has come that could be its own.
	ACTIVITY_MERGED,     // It is the span of a command that is open already.
};

// The first member of the caller's own record of an activity.
struct activity {
	uint64_t start_ns;

	// The rest is the set's.
	struct activity_kind *kind;
	uint64_t payload_key, id_key; // 0 for an id that it lacks.
	uint64_t target_key;
	struct activity_path path;
	uint32_t thread_key;
	bool shares_id;
	int64_t earlier_strays;
	uint64_t earlier_losses;
	struct activity *older_twin, *newer_twin; // A ring of the open starts with its id_key.
	TAILQ_ENTRY(activity) in_set, in_kind;
};

// Gets back each activity that was started, once. An activity that is paired ends with the stop being fed.
typedef void activity_end_handler(void *context, struct activity *activity, enum activity_outcome outcome);

struct activities;

struct activities *activities_create(activity_end_handler *end, void *context);
// Ends what is open. NULL is allowed.
void activities_destroy(struct activities *activities);

// These take events in order of time.
void activities_start(struct activities *activities, const struct keyed_event *event, struct activity *activity);
// False if the stop is left unpaired.
bool activities_stop(struct activities *activities, const struct keyed_event *event);
// Some events are missing about here.
void activities_note_loss(struct activities *activities);
// The events of this process are known from its beginning. Call it before the first of them.
void activities_note_new_process(struct activities *activities, uint64_t process_key);
// Ends its activities, and forgets what was learnt of them.
void activities_forget_process(struct activities *activities, uint64_t process_key);
// Ends the rehearsal and what is open in it. Feed the same events again.
void activities_rewind(struct activities *activities);

// Whether an open activity has an id, and nothing has come or been lost since it began that could have been its stop.
// Of several with one id, at least one is this old.
bool activities_is_running(const struct activities *activities, const struct activity *activity);
