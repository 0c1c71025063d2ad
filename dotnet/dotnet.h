// The .NET side of a recording: finds runtimes, switches their events and names on, and switches them off again.
//
// This module's own thread, the watcher, makes every request to a runtime. The functions here are for one other thread,
// the recording's, and none of them waits for a runtime unless it says so. Pids, tids and times are as the recorder
// sees them.
#pragma once
#include <sys/types.h>

#include "dotnet/meter_settings.h"
#include "dotnet/side_sessions.h"
#include "events/event_type.h"
#include "events/gaps.h"
#include "events/method_events.h"
#include "events/switched_on.h"

struct dotnet;

enum dotnet_transport {
	TRANSPORT_AUTO,
	TRANSPORT_USER_EVENTS,
	TRANSPORT_STREAM,
};

enum jit_symbols {
	JIT_SYMBOLS_AUTO,
	JIT_SYMBOLS_PERF_MAP,
	JIT_SYMBOLS_EVENTS,
	JIT_SYMBOLS_NONE,
};

// dotnet_create copies the providers, and becomes an owner of the types. It borrows pause_fd until dotnet_destroy.
struct dotnet_settings {
	const struct provider_list *providers; // If it is empty, only method names are collected.
	const struct provider_list *sides;     // SIDE_COUNT lists, or NULL.
	struct meter_settings meters;	       // Only together with providers.
	enum dotnet_transport transport;
	enum jit_symbols jit_symbols;
	unsigned buffer_mb; // For each stream, inside the runtime. 0 for the default.
	struct event_types *types;
	int pause_fd; // command_pause_fd(), or -1. A pid that arrives on it is watched, set up, and sent back.
	bool lists_precompiled_generics; // Their instantiations that have run are reported as methods too.
	bool resumes_runtimes; // Those that wait at start-up for a tool on their own socket, once they are set up.
};

// Of an event as the runtime wrote it, before any repair of its payload.
struct event_fingerprint {
	uint32_t checksum;
	bool fits_user_events;
};

// One event, the same from both transports. Its pointers last for the call that gives it.
struct dotnet_event {
	const struct event_type *type;
	const uint8_t *payload;
	uint16_t payload_size;
	const uint8_t *activity_id; // GUID_SIZE bytes each, or NULL. They embed the recorder's pid for the process.
	const uint8_t *related_activity_id;
	struct event_fingerprint fingerprint; // Only from user_events and from a backup stream.
};

// Where and when an event happened.
struct dotnet_origin {
	pid_t pid;
	pid_t tid;	 // 0 if the thread, in another PID namespace, ended before its id could be translated.
	pid_t inner_tid; // As the process sees it.
	uint64_t time_ns;
	const uint64_t *frames; // Managed frames only, leaf first. All are return addresses.
	size_t frame_count;
	bool truncated; // The runtime stopped at its limit.
	bool is_backup; // From the stream that runs beside user_events.
};

// How a process's jitted code gets its names. Every runtime that is found starts as NAMES_COMING, and ends as another.
// It may change again: when a stopped or silent runtime answers after all, and after dotnet_resume.
enum dotnet_names {
	NAMES_COMING,	// Wait before naming its frames.
	NAMES_EVENTS,	// All existing methods were reported, and new ones follow.
	NAMES_PERF_MAP, // From its perf map.
	NAMES_NONE,
};

// A side session has paused, or goes on.
struct side_pause {
	uint64_t time_ns;
	const char *profile; // Static.
	bool is_paused;
};

// Called from dotnet_poll, in the order in which things were learnt. Pointers last for the call.
struct dotnet_handlers {
	void (*event)(void *context, const struct dotnet_origin *origin, const struct dotnet_event *event);
	void (*module)(void *context, pid_t pid, const struct dotnet_module *module);
	void (*method)(void *context, pid_t pid, const struct dotnet_method *method);
	void (*il_map)(void *context, pid_t pid, const struct dotnet_il_map *map);
	// map_fd is the open perf map, which the handler then owns, or -1.
	void (*names)(void *context, pid_t pid, enum dotnet_names names, int map_fd);
	void (*lost)(void *context, enum source source, enum loss_place place, uint64_t count);
	// A way in which the recording fell short.
	void (*gap)(void *context, const struct gap *gap);
	// The providers have been switched on in that process.
	void (*reached)(void *context, pid_t pid, uint64_t time_ns, const struct reached_runtime *runtime);
	// All sessions have started in a process that was there before the recording.
	void (*attached)(void *context, pid_t pid, uint64_t time_ns);
	void (*pause)(void *context, pid_t pid, const struct side_pause *pause);
};

// Registers the user_events tracepoints where that transport is wanted and possible. ERROR_MACHINE if it was demanded
// and is not. It contacts no runtime yet.
MUST_CHECK int dotnet_create(const struct dotnet_settings *settings, struct dotnet **ret, struct error *err);
// Leaves every runtime that answers as it was found, and removes the tracepoints. Close their perf events first.
void dotnet_destroy(struct dotnet *dotnet);

// The ids of the tracepoints; none if only streams will be used. Open and enable them before dotnet_start.
const uint32_t *dotnet_tracepoints(const struct dotnet *dotnet, size_t *count);
// use_tracepoints is false if they could not be opened, which leaves the streams.
MUST_CHECK int dotnet_start(struct dotnet *dotnet, bool use_tracepoints, struct error *err);

// A reason to check a process for a runtime. Hints are cheap, may repeat, and need not be about a .NET process.
enum dotnet_hint {
	HINT_EXISTING,	     // It was there before the recording, or has just become a target.
	HINT_MAY_START,	     // It may start a runtime in the next moments, so it is checked again and again.
	HINT_NEW_THREAD,     // Every runtime starts a thread for its diagnostics server.
	HINT_CORELIB_MAPPED, // The runtime is past the start-up during which some requests are fatal.
	HINT_GONE,	     // It exited or called exec. What its streams still hold is delivered.
};

void dotnet_hint(struct dotnet *dotnet, pid_t pid, enum dotnet_hint hint);
// The process has loaded CoreCLR at that time, during the recording. If it is missed or reached late, a gap says so.
void dotnet_hint_start(struct dotnet *dotnet, pid_t pid, const char *name, uint64_t time_ns);
// Whether every process of a HINT_EXISTING so far has its sessions running, or is known not to be .NET, stopped or
// silent.
bool dotnet_is_settled(struct dotnet *dotnet);
// Becomes ready, edge-triggered, when dotnet_poll should be called early; or -1.
int dotnet_wake_fd(const struct dotnet *dotnet);
// Delivers what has arrived. Call it at least every 100 ms; what does not fit the queue meanwhile is counted as lost.
// The samples of the tracepoints must have been decoded up to decoded_ns.
void dotnet_poll(struct dotnet *dotnet, uint64_t decoded_ns, const struct dotnet_handlers *handlers, void *context);

// Decodes the raw data of a sample from one of the tracepoints. The event points into raw or into this module, until
// the next call. -EAGAIN: its metadata has not been seen, but may be in another CPU's ring; try again after the next
// round, with last_try set once it can wait no longer. Any other failure is an event to count as lost.
MUST_CHECK int dotnet_decode(struct dotnet *dotnet, const struct dotnet_origin *origin, struct cursor raw,
			     bool last_try, struct dotnet_event *ret);
// Counts samples of the tracepoints as lost. dotnet_poll reports those that no stream makes up for.
void dotnet_add_lost(struct dotnet *dotnet, enum loss_place place, uint64_t count);

// Call these before and after the recorder is stopped (Ctrl-Z). dotnet_pause closes every stream, since an unread one
// can freeze its app, and waits only until that is done.
void dotnet_pause(struct dotnet *dotnet);
void dotnet_resume(struct dotnet *dotnet);

// Begins to end every session, so that the runtimes send what they still hold. Keep polling until dotnet_has_stopped,
// which a silent runtime delays by at most a second and a stuck thread by three, then poll once more for the gaps.
void dotnet_stop(struct dotnet *dotnet);
bool dotnet_has_stopped(struct dotnet *dotnet);
