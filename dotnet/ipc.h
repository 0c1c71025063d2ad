// The messages of the runtime's diagnostics protocol, as bytes. Nothing here touches a socket.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/macros.h"

#define IPC_HEADER_SIZE 20
#define IPC_UNKNOWN_COMMAND UINT32_C(0x80131385)

// The forms of the command that starts a session, oldest first. The values are the protocol's ids.
enum ipc_collect {
	IPC_COLLECT_2 = 3, // .NET 6 and 8.
	IPC_COLLECT_3 = 4, // Can leave stacks out.
	IPC_COLLECT_4 = 5, // Can choose what a rundown lists. .NET 9.
	IPC_COLLECT_5 = 6, // Can filter by event id, and write to user_events. .NET 10.
};

struct ipc_provider {
	const char *name;
	uint64_t keywords;
	uint32_t level;
	const char *arguments;
	bool only_listed; // Whether event_ids are the only events wanted, or the only ones not wanted.
	const uint32_t *event_ids;
	size_t event_id_count;
	const char *tracepoint; // For user_events.
};

// An older form of the command leaves out the options that it lacks, so the session may deliver more than was asked
// for.
struct ipc_session {
	bool user_events;
	uint32_t buffer_mb;
	uint64_t rundown_keywords; // 0 for no rundown.
	bool stacks;
	const struct ipc_provider *providers;
	size_t provider_count;
};

// Each replaces the content of out with one request.
// -EINVAL for a session that would crash or upset some runtime; -E2BIG if it does not fit a message.
MUST_CHECK int ipc_encode_collect(struct buffer *out, enum ipc_collect command, const struct ipc_session *session);
void ipc_encode_stop(struct buffer *out, uint64_t session_id);
// This request can crash an app whose command line is long. Use version_request_encode.
void ipc_encode_process_info(struct buffer *out);
// A command that no runtime has, so that each answers IPC_UNKNOWN_COMMAND and does nothing.
void ipc_encode_ping(struct buffer *out);
// Ends a wait at start-up for the socket that it is sent on.
void ipc_encode_resume(struct buffer *out);
// -EINVAL unless the runtime is known to be past its start-up, during which this request crashes it.
MUST_CHECK int ipc_encode_enable_perf_map(struct buffer *out, bool runtime_has_started);
void ipc_encode_disable_perf_map(struct buffer *out);

struct ipc_reply {
	bool ok;
	uint32_t error; // Unless ok.
	struct cursor payload;
};

// How many more bytes the reply that begins with these has; 0 once it is whole. -EBADMSG if it is no reply.
int ipc_reply_missing(struct cursor received);
// The payload points into `received`.
MUST_CHECK int ipc_parse_reply(struct cursor received, struct ipc_reply *ret);
MUST_CHECK int ipc_parse_session_id(struct cursor payload, uint64_t *ret);

struct ipc_process_info {
	unsigned major_version; // 0 if the runtime's text holds none.
};

MUST_CHECK int ipc_parse_process_info(struct cursor payload, struct ipc_process_info *ret);
