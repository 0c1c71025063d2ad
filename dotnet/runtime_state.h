// The inside of a runtime, shared by the files that make it up. runtime_steps.c knows which request comes next and
// what its reply means; runtime.c carries requests out, reads the sessions and keeps the deadlines;
// runtime_start.c looks at how the runtime started; runtime_loss.c accounts for a stream that ends early.
#pragma once
#include "dotnet/counter_interval.h"
#include "dotnet/perf_map_switch.h"
#include "dotnet/runtime.h"
#include "dotnet/version.h"
#include "linux/cpu_use.h"

struct runtime_step {
	enum {
		STEP_NONE,
		STEP_ASK_INFO,
		STEP_START_SESSION,
		STEP_STOP_SESSION,
		STEP_RESUME,
		STEP_ENABLE_MAP,
		STEP_DISABLE_MAP,
	} action;
	enum session_kind session;
};

struct runtime_request {
	struct runtime_step step; // STEP_NONE while none is under way.
	int fd;
	struct buffer reply;
	uint64_t sent_ns, overdue_ns;
};

enum runtime_phase {
	PHASE_ACTIVE,
	PHASE_DRAINING, // No more requests; the streams are read to their end.
	PHASE_DORMANT,	// Nothing is open. The runtime is kept so that the search skips it.
	PHASE_FINISHED,
};

struct runtime_side {
	struct side_schedule schedule;
	bool is_paused;
	uint64_t flood_ns; // When its open gap began, or 0.
	struct cpu_use cpu_use;
	uint64_t cpu_use_ns; // When that was read.
	bool has_spare_cpu;
};

struct dotnet_runtime {
	struct runtime_shared *shared;
	struct proc_status process;
	struct ipc_endpoint endpoint;
	struct stream_source source;
	enum runtime_phase phase;
	struct runtime_request request;
	struct version_request version_request; // The latest.
	struct buffer_size asked_buffer;	// In the latest request for a stream.
	struct dotnet_session sessions[SESSION_KIND_COUNT];

	// What is known of the runtime.
	bool identified;
	unsigned major_version; // 0 if it is unknown.
	bool has_corelib;	// It is past the start-up during which switching the perf map on is fatal.
	bool has_streamed;	// It is past the start-up during which stopping a session is fatal.
	bool held;		// It waits before Main.
	bool stalled;		// It is stopped, or a reply is overdue.
	bool maybe_gone;	// It may have exited or called exec.
	bool has_exited;
	bool is_attaching;	     // It ran before the recording, and only some of its sessions have started.
	bool settled;		     // Its sessions have run, or could not in time.
	bool has_had_events_session; // With the user's providers.
	bool has_written_user_events;
	enum ipc_collect command; // The newest form that it has not refused.

	// The requests that are still to be made.
	bool wants_info;
	bool wants[SESSION_KIND_COUNT];
	bool wants_map;
	bool wants_restart;
	bool wants_resume;
	bool uses_user_events;

	struct {
		uint64_t time_ns; // 0 if it was there before the recording.
		uint64_t found_ns;
		uint64_t missed_until_ns; // If not 0, it may have run managed code before its first session.
		bool waits_on_socket;
	} start;
	struct counter_interval counters, totals; // Of the user's session, and of SESSION_TOTALS.
	struct counter_interval *probed;	  // The one that SESSION_INTERVAL is for.
	struct {
		uint64_t start_ns;   // The earliest.
		uint64_t reading_ns; // By then its first reading has come.
		bool is_brief;	     // It ends with that.
	} totals_session;
	struct runtime_side sides[SIDE_COUNT];
	uint64_t rundown_ns;	     // If not 0, the first rundown is put off until then.
	char *span_arguments;	     // See span_filter_for_process.
	struct meter_client *meters; // NULL without --meters.
	uint64_t last_reading_ns;    // The end waits until then for their last reading, unless it is 0.

	enum dotnet_names names;    // As last reported.
	bool has_had_names_session; // Live, not a rundown.
	bool map_is_on;		    // The recorder switched it on.
	struct perf_map_files map_files;
	unsigned recovery_count;

	uint64_t advanced_ns; // When runtime_advance last ran.

	// The earliest times for what is tried again.
	uint64_t next_request_ns;
	uint64_t next_info_ns;
	uint64_t info_delay_ns;
	uint64_t next_restart_ns;
	uint64_t restart_delay_ns;
	uint64_t next_probe_ns;
	uint64_t next_check_ns;
	uint64_t next_memory_check_ns;

	struct {
		enum gap_kind kind;
		uint64_t from_ns; // 0 unless the user's events are waiting for a new session.
	} interruption;
	uint64_t timeouts_until_ns; // Until then, a stream that hangs up does so because it was not read.
	uint64_t sent_ns;	    // As a session ends: the latest time up to which any stream has been complete.
	uint64_t hung_up_after_ns;  // If not 0, the user's stream broke off after that time, and the cause is open.

	// The deadline for the runtime's last bytes; end_ns is 0 until the sessions begin to end.
	uint64_t end_ns;
	uint64_t latest_end_ns;
	uint64_t bytes_read; // Since end_ns last moved.

	// Bits of enum gap_kind. A runtime that is exiting fails requests too, so a suspected gap is added only if the
	// process is still alive a moment later.
	uint64_t suspected_gaps;
};

// In runtime_steps.c.
struct runtime_step runtime_next_step(struct dotnet_runtime *runtime, uint64_t now_ns);
// Whether the user's events and new methods are being collected, as far as they can be.
bool runtime_is_set_up(const struct dotnet_runtime *runtime);
// Encodes the step's request. If the step cannot be taken, it chooses a fallback for runtime_next_step and returns
// false. *passed_fd is to be sent with the request, or is -1.
bool runtime_encode_step(struct dotnet_runtime *runtime, struct runtime_step step, struct buffer *out, int *passed_fd);
// May take request.fd over.
void runtime_handle_reply(struct dotnet_runtime *runtime, struct runtime_step step, const struct ipc_reply *reply);
void runtime_end_rundown(struct dotnet_runtime *runtime, bool whole);
// Asks for another rundown after a gap in the method events, a bounded number of times.
void runtime_recover_names(struct dotnet_runtime *runtime);

// In runtime_start.c.
// Call it when the runtime has first answered.
void runtime_plan_start(struct dotnet_runtime *runtime);
// Call it when the user's events have got their first session.
void runtime_note_first_session(struct dotnet_runtime *runtime);
void runtime_note_attached(struct dotnet_runtime *runtime);
// Call it once, at the end. Adds a gap if the runtime was missed, or never left its start-up.
void runtime_explain_silence(struct dotnet_runtime *runtime);

// In runtime_sides.c.
// Call these as the side's session has started, and as it is asked to stop for a pause.
void runtime_begin_side_window(struct dotnet_runtime *runtime, size_t side);
void runtime_end_side_window(struct dotnet_runtime *runtime, size_t side);
// Call it before the side's stream is closed.
void runtime_count_side_window(struct dotnet_runtime *runtime, size_t side);
// Call it when the timer of SESSION_TOTALS may have begun.
void runtime_begin_totals(struct dotnet_runtime *runtime);
bool runtime_has_enough_totals(const struct dotnet_runtime *runtime, uint64_t now_ns);
void runtime_update_sides(struct dotnet_runtime *runtime, uint64_t now_ns);
// UINT64_MAX if nothing is due.
uint64_t runtime_sides_due_ns(const struct dotnet_runtime *runtime);

// In runtime_loss.c.
void runtime_begin_interruption(struct dotnet_runtime *runtime, enum gap_kind kind, uint64_t from_ns);
void runtime_end_interruption(struct dotnet_runtime *runtime);
// Call it before the streams are closed for Ctrl-Z.
void runtime_note_suspension(struct dotnet_runtime *runtime, uint64_t now_ns);
// Notices that the recorder has not run for a time.
void runtime_note_absence(struct dotnet_runtime *runtime, uint64_t now_ns);
// Call it before closing a session that has come to an end. Returns whether to start it again.
bool runtime_explain_end(struct dotnet_runtime *runtime, enum session_kind kind, enum session_read_result result);
// Call it once the process has had time to die.
void runtime_explain_hang_up(struct dotnet_runtime *runtime);
// Call it when the deadline has passed. False if the user's stream has ended, or there is none.
bool runtime_note_unfinished_stream(struct dotnet_runtime *runtime);
void runtime_guard_memory(struct dotnet_runtime *runtime, uint64_t now_ns);

// In runtime.c.
void runtime_add_gap(struct dotnet_runtime *runtime, enum gap_kind kind);
void runtime_suspect_gap(struct dotnet_runtime *runtime, enum gap_kind kind);
void runtime_report_names(struct dotnet_runtime *runtime, enum dotnet_names names, int map_fd);
// The perf map that the process writes by itself, if the settings allow its use; else -1.
int runtime_open_live_map(struct runtime_shared *shared, pid_t pid);
// Stops making requests to a runtime that is gone or whose replies are malformed.
void runtime_give_up(struct dotnet_runtime *runtime, enum gap_kind kind);
