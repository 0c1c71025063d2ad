// Decodes what runtimes write to the tracepoints of user_events.h. One thread at a time.
//
// A session sends each event's metadata only once, with its first instance, which may be lost or come late. The
// runtime's own events are then decoded from another process's metadata or a built-in table. An EventSource's cannot
// be.
#pragma once
#include "dotnet/dotnet.h"

struct user_events_decoder;

// tracepoint_ids has an id for each provider, as from user_events_ids. Only types stays borrowed.
struct user_events_decoder *user_events_decoder_create(const struct provider_list *providers,
						       const uint32_t *tracepoint_ids, struct event_types *types);
void user_events_decoder_destroy(struct user_events_decoder *decoder);

// As dotnet_decode. With last_try set it gives -ENODATA in place of -EAGAIN: that process's metadata is lost, and only
// a new session makes it send it again. Bound such restarts, since an event that is always too large never brings any.
// Other failures: -EBADMSG (malformed, or from another tracepoint), -ENOSPC (too many kinds of event).
MUST_CHECK int user_events_decode(struct user_events_decoder *decoder, pid_t pid, const void *raw, size_t raw_size,
				  bool last_try, struct dotnet_event *ret);

// Takes an event's metadata from another session of the process. False if it was known, or is of no use.
bool user_events_decoder_learn(struct user_events_decoder *decoder, pid_t pid, const struct event_schema *schema);
// The pid that the process sees, which its activity ids embed. Without this call it is read from /proc at the first
// such id, which fails if the process has gone by then.
void user_events_decoder_set_inner_pid(struct user_events_decoder *decoder, pid_t pid, pid_t inner_pid);
// LockOwnerThreadID becomes 0 unless it is known to be a tid: .NET 11 gives a ManagedThreadId, which can equal one.
void user_events_decoder_set_lock_owners(struct user_events_decoder *decoder, pid_t pid, bool are_tids);
// Drops all that is known of a process. Call it once its last record has been decoded, not as soon as it exits.
void user_events_decoder_forget(struct user_events_decoder *decoder, pid_t pid);
