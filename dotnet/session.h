// One event session in a runtime: what to ask for, and the connection on which it then runs.
#pragma once
#include "dotnet/ipc.h"
#include "dotnet/stream.h"
#include "dotnet/user_events.h"

// In the order in which they are stopped.
enum session_kind {
	SESSION_OBJECTS, // For --profile leaks. Stopping the next one ends the work of its keywords.
	SESSION_EVENTS,	 // The user's providers.
	SESSION_BACKUP,	 // The same through a stream, for what user_events drops.
	SESSION_FIRST_SIDE,
	SESSION_LAST_SIDE = SESSION_FIRST_SIDE + SIDE_COUNT - 1,
	SESSION_TOTALS, // ASP.NET Core's counters, which tell how many requests a pause misses.
	// Brief. The runtime goes on doing the work of a stopped session's keywords until its sessions change again.
	SESSION_REFRESH,
	SESSION_INTERVAL,    // Brief: it only passes an interval to a provider of counters.
	SESSION_RUNDOWN,     // Stopping it makes the runtime list its methods.
	SESSION_NAMES,	     // Methods as they come and go.
	SESSION_MORE_METERS, // Brief: it adds to what the next one asks for.
	SESSION_METERS,
	SESSION_KIND_COUNT,
};

static inline bool session_is_side(enum session_kind kind)
{
	return kind >= SESSION_FIRST_SIDE && kind <= SESSION_LAST_SIDE;
}

static inline bool session_is_of_meters(enum session_kind kind)
{
	return kind == SESSION_METERS || kind == SESSION_MORE_METERS;
}

struct session_options {
	enum session_kind kind;
	enum ipc_collect command;
	unsigned buffer_mb;
	// For the user's providers:
	const struct dotnet_settings *settings;
	const struct user_events *user_events; // NULL for a stream.
	bool hide_method_loads;
	const char *span_arguments; // If not NULL, DiagnosticSource gets these.
	bool lacks_stacks;	    // For a side session.
	// If not NULL, the provider whose arguments the user's sessions leave out, and which SESSION_INTERVAL enables.
	const struct provider *counters;
	const char *meters_arguments;	// For SESSION_METERS and SESSION_MORE_METERS.
	const char *counters_arguments; // For SESSION_INTERVAL and SESSION_TOTALS.
};

// What SESSION_TOTALS asks for. At its level, ASP.NET Core counts requests and writes no event for them.
extern const struct provider_list session_totals;

// The buffer that a session should have if memory allows.
unsigned session_wanted_mb(enum session_kind kind, const struct dotnet_settings *settings, unsigned thread_count);
// Encodes the request that starts a session. It fails as ipc_encode_collect does.
MUST_CHECK int session_encode_start(struct buffer *out, const struct session_options *options);
// The runtime sends method loads only while some session is verbose, but then to each one with their keyword. This
// tells whether SESSION_NAMES would so add them to a session of these providers.
bool session_would_gain_method_loads(const struct provider_list *providers);

// A zeroed struct is a session that is off.
struct dotnet_session {
	enum {
		SESSION_OFF,
		SESSION_RUNNING,
		SESSION_STOPPING, // The stop was sent, and must never be sent again: the runtime reuses ids.
	} state;
	uint64_t id;
	int fd;
	struct dotnet_stream *stream; // NULL with user_events.
	bool wants_smaller_buffer;    // It is to be stopped, and started again.
};

enum session_read_result {
	SESSION_CONTINUES,
	SESSION_ENDED,
	SESSION_HUNG_UP, // Before the stream's end, as when the process is killed.
	SESSION_MALFORMED,
	SESSION_OUT_OF_MEMORY, // The memory budget reports the gap.
};

// Takes fd and stream over.
void session_open(struct dotnet_session *session, uint64_t id, int fd, struct dotnet_stream *stream);
// Reads a bounded amount of what has arrived, and adds its size to *byte_count. It leaves the session open.
enum session_read_result session_read(struct dotnet_session *session, uint64_t *byte_count);
// Closing is safe at any time: the runtime ends the session when it next writes, or at once with user_events.
void session_close(struct dotnet_session *session);
