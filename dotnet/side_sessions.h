// The sessions that the profiles triage and async run beside the main one, and when each is to pause.
//
// A runtime cannot sample its events: it sends all of a kind, or none. So each kind that can come in floods has a
// session of its own. While it floods, that session runs only for short windows, which the trace records.
#pragma once
#include "dotnet/providers.h"

#define SIDE_COUNT 5

struct side_profile {
	const char *name;	  // The profile that it stands for.
	const char *providers;	  // A cheaper form of that profile's; NULL for the same.
	uint64_t other_keywords;  // Of the runtime: those that select its events too.
	uint32_t event_ids[2];	  // If there are any, the only events wanted.
	uint64_t window_ns;	  // 0 if it never pauses.
	uint64_t brief_ns;	  // The window shrinks to this where even the longest pause would keep too many events.
	unsigned burst_count;	  // So many events beyond full_rate are let through before the first pause.
	unsigned full_rate;	  // Events a second that need no pause, unless the kept rate is higher.
	unsigned spare_rate;	  // If not 0, it takes full_rate's place while the process has CPU to spare.
	unsigned kept_rate;	  // What the windows of a flood average, for each CPU that the process keeps busy.
	bool windows_lack_stacks; // If the runtime allows it. Stacks are then half of the cost.
	bool weighs_stacks;	  // Its counts and rates are in the units of side_event_weight.
	bool has_requests;
	bool is_own_profile; // It is no part of triage.
};

extern const struct side_profile side_profiles[SIDE_COUNT];

// For how many events the budget counts one with such a stack. The runtime may have cut that short.
unsigned side_event_weight(const struct side_profile *profile, size_t frame_count, bool is_cut);

// Gives each side session its providers, if `main` was made of triage or async. Where `main` already asks for some of a
// side's events, or with `joins_all`, it gets that whole profile instead, and the side's list stays empty. Either way,
// `main` then counts the sides' profiles as its own.
MUST_CHECK int side_sessions_resolve(struct provider_list *main, struct provider_list sides[SIDE_COUNT], bool joins_all,
				     bool keep_secrets, unsigned *kernel_sources, struct error *err);

// The runtime's events that triage's main session leaves out: frequent ones that no question reads.
#define TRIAGE_HIDDEN_IDS 39, 57, 202 // GC/DynamicEvent, ThreadPoolWorkerThread/Wait, GC/MarkWithType.
// Whether nothing but triage has asked for those.
bool side_sessions_hide_details(const struct provider_list *main);

// What a running side session has delivered, and what its process has used.
struct side_reading {
	uint64_t now_ns;
	uint64_t event_count;
	uint64_t newest_event_ns;
	uint64_t process_cpu_ns; // Since any time; 0 if it is unknown.
	bool has_spare_cpu;
	bool has_slow_requests; // The window is too young to hold them whole.
};

// The schedule of one side session in one process. A zeroed struct has not begun.
struct side_schedule {
	bool is_flooded;    // It runs in windows.
	bool lacks_stacks;  // In this window.
	bool wants_stop;    // The window is over.
	bool awaits_count;  // The pause is planned when all of the window's events have come.
	uint64_t resume_ns; // When the next may begin.
	uint64_t pause_ns;  // How long the pause after this window is to last.
	uint64_t window_ns; // The least length of this window, or of the next.
	struct side_reading first, last;
	double cpus;   // That the process kept busy before the last reading.
	double excess; // Events beyond the full rate.
	uint64_t random;
};

void side_schedule_begin_window(struct side_schedule *schedule, struct side_reading reading);
// Ask it as events arrive, and at side_schedule_due_ns.
bool side_schedule_wants_reading(const struct side_schedule *schedule, const struct side_profile *profile,
				 uint64_t now_ns);
// Takes such a reading, and may set wants_stop.
void side_schedule_update(struct side_schedule *schedule, const struct side_profile *profile,
			  struct side_reading reading);
void side_schedule_end_window(struct side_schedule *schedule, uint64_t now_ns);
// Call it when the window's last event has arrived.
void side_schedule_count_window(struct side_schedule *schedule, const struct side_profile *profile,
				uint64_t event_count);
// When the window or the pause ends; 0 or a past time if nothing is due.
uint64_t side_schedule_due_ns(const struct side_schedule *schedule);
