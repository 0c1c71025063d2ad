// A view of any .nettrace of versions 4 to 6, with its processes, threads and code named. One thread at a time.
//
// Names may come last in a trace, so opening it reads it once for them, and each scan reads it again. Input that cannot
// be read twice is kept in an unnamed temporary file. Memory follows the distinct names and stacks, not the events.
//
// Everything lives as long as the view unless it says otherwise. Text is as the trace has it: any bytes but zero. Times
// are nanoseconds since the trace's start. Each `index` counts from 0 without gaps, for callers' own arrays; frames and
// stacks are numbered as scans first meet them, so those arrays grow during a scan.
#pragma once
#include "base/cursor.h"
#include "nettrace-reader/reader.h"

struct trace_view;

// One program image: exec, or the reuse of a pid, begins another.
struct view_process {
	uint32_t index;
	uint32_t pid;
	const char *name;	  // "" if unknown.
	const char *command_line; // These two are NULL if unknown.
	const char *container_id;
};

struct view_thread {
	uint32_t index;
	uint64_t tid;
	const struct view_process *process;
	const char *name; // "" if unknown.
};

enum frame_kind {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_MANAGED,
};

// "native", "kernel" or "managed".
const char *frame_kind_name(enum frame_kind kind);

// The root of a stack that does not reach its thread's start.
#define MARKER_MODULE "rec-trace"
#define MARKER_TRUNCATED "[truncated]"

// One function, shared by all processes. Frames with equal text are the same frame.
struct view_frame {
	uint32_t index;
	enum frame_kind kind;
	bool named;
	const char *module;   // "libc.so.6", "MyApp"; "?" if unknown.
	const char *function; // "Shop.Cart.Add(int32)"; "?" unless named.
	const char *text;     // "module!function"
};

// A node in the tree of all stacks. Equal stacks are the same node, and a caller's index is below its callees'.
struct view_stack {
	const struct view_stack *caller; // NULL at the root.
	const struct view_frame *frame;	 // The leaf.
	uint32_t index;
	uint32_t depth; // 1 at the root.
};

// What an event means to the verbs.
enum event_role {
	ROLE_OTHER,
	ROLE_CPU_SAMPLE,
	ROLE_THREAD_SAMPLE, // The runtime's sampler, or the copy of a CPU sample that other tools count.
	ROLE_SWITCH_IN,
	ROLE_WAIT, // Describes the switch that follows it.
	ROLE_ALLOCATION_TICK,
	ROLE_ALLOCATION_SAMPLED,
	ROLE_EXCEPTION,
	ROLE_CONTENTION_START,
	ROLE_CONTENTION_STOP,
	ROLE_GC_START,
	ROLE_SUSPEND_START,
	ROLE_RESTART_STOP,
	ROLE_PROCESS_EXISTS,
	ROLE_PROCESS_CREATE,
	ROLE_PROCESS_EXIT,
	ROLE_PROCESS_INFO,
	ROLE_RUNTIME_PROCESS_INFO,
	ROLE_THREAD_NAME,
	ROLE_MAPPING,
	ROLE_SYMBOL,
	ROLE_MODULE,
	ROLE_METHOD_LOAD,
	ROLE_METHOD_END,
};

// Events with the same provider and name, whatever their version.
struct view_event_type {
	uint32_t index;
	enum event_role role;
	const char *provider;
	const char *name;      // As event_text_name gives it: "GC/Start".
	const char *full_name; // "Provider/name"
	// It only names code or threads, or repeats a CPU sample for other tools.
	bool is_bookkeeping;
};

// Whether name is the type's, with or without its provider, in any case.
bool view_type_is_named(const struct view_event_type *type, const char *name);

// Lasts for the call, as do its schema, payload and raw.
struct view_event {
	uint64_t time_ns;
	const struct view_event_type *type;
	const struct view_thread *thread;
	const struct event_schema *schema; // Described: ready for nettrace-reader/event_text.h.
	struct cursor payload;
	const struct nettrace_event *raw; // For the CPU, the activity ids and the addresses.
};

// What opening the trace found.
struct view_contents {
	const struct nettrace_file_header *header;
	uint64_t size_bytes;
	uint64_t duration_ns;
	uint64_t event_count;
	uint64_t lost_count;
	const char *warning; // Why only a part could be read, as for a cut file; or NULL.
	const struct view_process *const *processes;
	size_t process_count;
	const struct view_thread *const *threads;
	size_t thread_count;
	const struct view_event_type *const *types;
	size_t type_count;
};

// A zeroed struct lets everything pass.
struct view_filter {
	const char *process; // A pid, or a name in any case.
	const char *thread;  // A tid, or a name in any case.
	uint64_t from_ns;
	uint64_t to_ns; // Exclusive; 0 for the end.
};

// path "-" is standard input. Input of another kind, of a newer version or without a whole header is ERROR_INPUT.
// A trace that is cut or damaged later on opens with a warning.
MUST_CHECK int trace_view_open(const char *path, struct trace_view **ret, struct error *err);
void trace_view_destroy(struct trace_view *view);
DEFINE_CLEANUP(struct trace_view, trace_view_destroy)

const struct view_contents *trace_view_contents(const struct trace_view *view);
// The value of a header key, or NULL.
const char *trace_view_key(const struct trace_view *view, const char *key);
// Whether the trace has any event of that role.
bool trace_view_has(const struct trace_view *view, enum event_role role);

// Holds for all later scans. ERROR_INPUT if it matches no process or thread, or starts after the trace's end.
MUST_CHECK int trace_view_set_filter(struct trace_view *view, const struct view_filter *filter, struct error *err);
// The times that pass the filter, from *from_ns up to but not including *to_ns, which may be UINT64_MAX.
void trace_view_times(const struct trace_view *view, uint64_t *from_ns, uint64_t *to_ns);

// Returns 0 to go on. Anything else ends the scan, which returns it; a failure is the visitor's to word.
typedef int view_event_visitor(void *context, const struct view_event *event);
// Visits the events that pass the filter, in the trace's order. That is time's order for each thread, but in the
// runtime's own traces not across threads.
MUST_CHECK int trace_view_scan(struct trace_view *view, view_event_visitor *visit, void *context, struct error *err);
// The same, but whatever the filter's times: a wait that ends after them may have begun within them.
MUST_CHECK int trace_view_scan_all_times(struct trace_view *view, view_event_visitor *visit, void *context,
					 struct error *err);
// A copy that lives as long as the view. Equal texts give one pointer.
const char *trace_view_keep_text(struct trace_view *view, const char *text);
// The stack of the event being visited, or NULL if it has none.
const struct view_stack *trace_view_stack(struct trace_view *view, const struct view_event *event);

// Those that scans have met so far.
size_t trace_view_frame_count(const struct trace_view *view);
const struct view_frame *trace_view_frame_at(const struct trace_view *view, size_t index);
const struct view_stack *trace_view_stack_at(const struct trace_view *view, size_t index);
