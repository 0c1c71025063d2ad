// The model of .nettrace files of versions 4 to 6: their processes, threads, code and stacks. One thread at a time. Any
// number of files make one trace, as docs/many-files.md describes.
//
// Names may come last in a trace, so opening it reads it once for them, and each scan (scan.h) reads it again. Input
// that cannot be read twice is kept in an unnamed temporary file. Memory follows the distinct names and stacks, not the
// events.
//
// Everything lives as long as the trace unless it says otherwise. Text is as the file has it: any bytes but zero. Times
// are nanoseconds since the trace's start. Each `index` counts from 0 without gaps, for callers' own arrays; frames and
// stacks are numbered as scans first meet them, so those arrays grow during a scan. An index belongs to the model, and
// no id of the file's is a key outside it, since a model can hold several files.
#pragma once
#include "base/buffer.h"
#include "base/clock_time.h"
#include "base/time_units.h"
#include "events/app_code.h"
#include "events/async_frames.h"
#include "events/event_description.h"
#include "events/switched_on.h"
#include "nettrace-reader/reader.h"

struct trace;

struct time_stretch {
	uint64_t from_ns, to_ns;
};

// Sorts them, and makes one of those that touch. Returns their new count.
size_t stretches_join(struct time_stretch *stretches, size_t count);
// How much of an interval lies within joined stretches.
uint64_t stretches_overlap_ns(const struct time_stretch *stretches, size_t count, uint64_t start_ns, uint64_t end_ns);

// Where a pid means one process: a machine from its boot on, as one PID namespace sees it. A file that does not name
// its machine is a host of its own.
struct trace_host {
	uint32_t index;
	uint32_t cpu_count;  // 0 if unknown.
	const char *machine; // "node-a", or else the name of its file.
	const char *name;    // "node-a", and for its next boot "node-a#2".
	const char *label;   // The name, if the files are of several hosts; else NULL.
	// The times that its files cover, in order, with a hole between each two.
	const struct time_stretch *stretches;
	size_t stretch_count, file_count;
};

struct recorded_file {
	const struct trace_host *host;
	uint64_t start_ns, end_ns;
	uint64_t period_ns; // Of its CPU samples; 0 if each says what it weighs.
	uint64_t ticks_per_second;
	uint32_t holes_before; // In its host's time.
	bool has_ended;	       // It has rec-trace's closing event.
};

static inline uint64_t recorded_file_ticks_to_ns(const struct recorded_file *file, uint64_t ticks)
{
	if (file->ticks_per_second == NS_PER_S)
		return ticks;
	return nettrace_ticks_to_ns(&(struct nettrace_file_header){ .ticks_per_second = file->ticks_per_second },
				    ticks);
}

struct process_life {
	bool is_new; // It began within the trace, at start_ns. Otherwise that is 0.
	bool has_status;
	uint32_t parent_pid; // 0 if unknown.
	int32_t exit_code, signal;
	uint64_t start_ns, end_ns; // The end is known only if it has ended.
};

// All are NULL for a process outside pods.
struct trace_pod {
	const char *namespace, *name;
	const char *container; // NULL for a pod's sandbox.
	const char *path;      // As events/pod_path.h describes it.
	const char *label;     // For trace_process_label.
};

// One program image: exec, or the reuse of a pid, begins another.
struct trace_process {
	uint32_t index;
	uint32_t pid;
	const struct trace_host *host;
	uint64_t key; // See process_key.
	// The part of its host's time that rates are taken over: the stretches in which it was seen, without the files
	// before its start and after its end.
	struct time_stretch recorded;
	const char *name;	  // What people call it: its app, or else its program. "" if unknown.
	const char *program;	  // Without its folder. "" if unknown.
	const char *app;	  // The assembly that `dotnet` runs; else NULL.
	const char *command_line; // These two are NULL if unknown.
	const char *container_id;
	struct trace_pod pod;
	const char *arguments; // What follows the program, or its app, in the command line; "" if that is unknown.
	bool has_ended;	       // Within the trace.
	bool is_sdk_tool;
	const char *command, *folder; // What such a tool does, and where: "build", "/src/Shop". Either may be NULL.
	struct process_life life;
	struct reached_runtime runtime; // Zeroed unless the trace says what was switched on.
	uint64_t attached_ns;		// From when all its .NET events were on, if it was running before; else 0.
};

// Its name, with its pod if it has one: "Shop [shop/api-7d9f/app]".
static inline const char *trace_process_label(const struct trace_process *process)
{
	return process->pod.label ?: process->name;
}

// A pid on its host, which the images before and after an exec share. It is the pid itself on the first host.
static inline uint64_t process_key(const struct trace_host *host, uint32_t pid)
{
	return (uint64_t)host->index << 32 | pid;
}

const struct trace_host *process_key_host(const struct trace *trace, uint64_t key);

// The end of the stretch of its host's time that holds time_ns, or else precedes it. Whatever was open then has no
// known end.
uint64_t trace_covered_until(const struct trace_process *process, uint64_t time_ns);
// The start of that stretch.
uint64_t trace_covered_since(const struct trace_process *process, uint64_t time_ns);

// Whether a hole lies between the two times, so that a start and a stop there need not belong together.
static inline bool trace_has_hole_between(const struct trace_process *process, uint64_t from_ns, uint64_t to_ns)
{
	return process->host->stretch_count > 1 &&
	       trace_covered_until(process, from_ns) < trace_covered_until(process, to_ns);
}

// Whether a scan's cut of that host at that time is one of the process's.
static inline bool trace_process_is_cut(const struct trace_process *process, const struct trace_host *host,
					uint64_t time_ns)
{
	return process->host == host && process->recorded.from_ns <= time_ns && time_ns <= process->recorded.to_ns;
}

// As --process takes it: "123", or with several hosts "123@node-a".
struct pid_text {
	char text[128];
};

struct pid_text pid_text(const struct trace_host *host, uint32_t pid);

struct trace_thread {
	uint32_t index;
	uint64_t tid;
	const struct trace_process *process;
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
// The root of an async method whose callers the trace's task events do not give.
#define MARKER_UNKNOWN_CALLER "[async caller unknown]"
// Follows the name of an inferred frame, wherever a stack is shown.
#define INFERRED_MARK " [async]"

// A whole function, or one line or address in it. All processes share a function's frame: equal texts are the same
// function.
struct trace_frame {
	uint32_t index;
	enum frame_kind kind;
	bool named;
	bool is_app_code;		       // A named .NET method of the application's own.
	enum assembly_role role;	       // Of a managed frame's module.
	bool has_start;			       // It is one unnamed function, and not all of its module's.
	const char *module;		       // "libc.so.6", "MyApp"; "?" if unknown.
	const char *function;		       // "Shop.Cart.Add(int32)"; without a name, "0x1f40" or "?".
	const char *text;		       // "module!function"
	const char *short_name;		       // "Cart.Add", as C# has it. For other code, the function.
	const char *title;		       // For people: "MyApp!Cart.Add(int)". Read it with trace_frame_title.
	uint32_t type_size;		       // How much of the function is its type's name; 0 if unknown.
	uint32_t first_line;		       // Of a .NET method whose lines the recorder kept; or 0.
	bool is_state_machine;		       // Of an async method or an iterator.
	uint8_t async_part;		       // An enum async_part.
	const struct trace_frame *joined;      // What trace_join_functions found to stand for it, or NULL.
	const struct trace_frame *whole;       // The function of a line or an address; NULL for a whole function.
	const char *file;		       // As the compiler saw it; equal paths are one pointer. NULL if unknown.
	uint32_t line;			       // 0 if unknown.
	uint32_t extra_lines;		       // So many of the next lines may have their code in this one's.
	bool is_inlined;		       // Into its caller.
	const struct trace_location *location; // NULL unless it is an address.
};

static inline const struct trace_frame *trace_frame_function(const struct trace_frame *frame)
{
	return frame->whole ?: frame;
}

static inline const struct trace_frame *trace_frame_joined(const struct trace_frame *frame)
{
	return trace_frame_function(frame)->joined ?: trace_frame_function(frame);
}

static inline const char *trace_frame_title(const struct trace_frame *frame)
{
	return trace_frame_joined(frame)->title;
}

// What follows the last slash or backslash, since a path may come from Windows.
const char *path_file_name(const char *path);

// A part of a file, or generated code, in a process's memory.
struct trace_mapping {
	uint64_t id;	     // The file's; 0 if the trace has several.
	uint64_t start, end; // The end is exclusive.
	uint64_t file_offset;
	const char *path;
	// Of an ELF file: its build id in hexadecimal, or NULL; and its executable segment's p_vaddr and p_offset.
	const char *build_id;
	uint64_t segment_address, segment_offset;
};

struct trace_assembly {
	const char *name; // "MyApp"
	const char *path;
	const char *pdb_path; // "" if the trace names no PDB.
	uint8_t pdb_signature[GUID_SIZE];
	uint32_t pdb_age;
};

// The code of a .NET method, as the runtime's events describe it.
struct trace_method {
	uint64_t id, module_id; // The runtime's, which hold within a process.
	uint64_t start;
	uint32_t size;
	uint32_t token;
	const char *name;      // "Shop.Cart.Add(int32)"
	uint64_t is_optimised; // So wide because the struct is interned by its bytes.
};

// An address on a stack, with all that the file says of the code there.
struct trace_location {
	struct trace_frame frame;	    // It has the function's names, and an index of its own.
	const struct trace_frame *function; // The whole function.
	uint64_t address;		    // Within the call, if it is a caller's.
	// Its line in the function, then in each function that was inlined there. One without a line is the function.
	const struct trace_frame *const *places;
	size_t place_count;
	// An address lies in a method, in a mapping, or in nothing that is known. The assembly is the method's, if
	// known.
	const struct trace_method *method;
	const struct trace_assembly *assembly;
	const struct trace_mapping *mapping;
};

// A node in the tree of all stacks. Equal stacks are the same node, and a caller's index is below its callees'.
struct trace_stack {
	const struct trace_stack *caller; // NULL at the root.
	const struct trace_frame *frame;  // The leaf.
	uint32_t index;
	uint32_t depth : 31;  // 1 at the root.
	bool is_inferred : 1; // An async caller, which was not on the thread's stack.
};

static inline const struct trace_frame *trace_stack_function(const struct trace_stack *stack)
{
	return trace_frame_joined(stack->frame);
}

// Events with the same provider and name, whatever their version.
struct trace_event_type {
	uint32_t index;
	enum event_role role;
	const char *provider;  // Equal providers are one pointer.
	const char *name;      // "GC/Start"
	const char *full_name; // "Provider/name"
	// It only names code or threads, or repeats a CPU sample for other tools.
	bool is_bookkeeping;
	bool is_own, is_rundown; // Of the recorder's provider, and of the runtime's rundown.
	bool is_borrowed;	 // It is in Windows' form, and repeats a sample or a wait for other tools.
};

// Whether name is the type's, with or without its provider, in any case.
bool trace_event_type_is_named(const struct trace_event_type *type, const char *name);

// Lasts for the call that gives it, as do its description, payload and raw.
struct trace_event {
	uint64_t time_ns;
	uint64_t ordinal; // How many events precede it in its file, and in the files before that.
	const struct recorded_file *file;
	const struct trace_event_type *type;
	const struct trace_thread *thread;
	const struct event_description *description; // Its schema is ready for nettrace-reader/event_text.h.
	struct cursor payload;
	const struct nettrace_event *raw; // For the CPU, the activity ids and the addresses.
};

// The event for the pairing in events/. The keys are the indexes of its process and thread.
struct keyed_event trace_event_keyed(const struct trace_event *event);
// The field of that name; 0 if there is none.
uint64_t trace_event_number(const struct trace_event *event, const char *field);
// The field of that name, kept as by trace_keep_text; "" if there is none.
const char *trace_event_text(struct trace *trace, const struct trace_event *event, const char *field);

// One way in which the recording fell short. Its kind may be that of a later release.
struct trace_gap {
	uint32_t number;
	const char *kind, *source;
	const struct trace_host *host;
	uint32_t pid;			    // 0 if it is not about one process.
	const char *process_name, *subject; // Or NULL.
	uint64_t from_ns, until_ns;	    // 0 stands for the start, and for the end.
	uint64_t count;
	bool is_open;	   // It lasted to the end of its last file.
	bool is_uncounted; // Events may be missing that are not among the lost ones.
	const char *text;  // Whole sentences.
};

static inline bool trace_gap_is_of(const struct trace_gap *gap, const struct trace_process *process)
{
	return gap->host == process->host && (!gap->pid || gap->pid == process->pid);
}

#define UNCOUNTED_WARNING "Events may be missing that could not be counted; see rec-trace info."

// What opening the trace found.
struct trace_contents {
	const char *path;	 // As it was given, or the first of several and their count; NULL for standard input.
	const char *shell_words; // What names the same files in a command.
	bool is_set;		 // It was opened from several files, a folder or a pattern.
	const struct nettrace_file_header *header; // Of the first file.
	uint64_t start_unix_ns;			   // 0 if unknown.
	size_t file_count;
	const struct trace_host *const *hosts;
	size_t host_count;
	// Whole sentences, on files that were left out or do not fit together. They bear on every answer.
	const char *const *notices;
	size_t notice_count;
	uint64_t size_bytes;
	uint64_t duration_ns;
	uint64_t event_count;
	uint64_t lost_count;
	bool lost_is_lower_bound; // Because of the warning, or of a gap.
	const char *warning;	  // Why a file lacks its end: it is damaged, or its recorder was killed. Or NULL.
	bool is_damaged;
	const struct trace_gap *gaps;
	size_t gap_count;
	bool has_uncounted_gap;
	const struct switched_on *switches; // None if the recorder did not say; needs.h interprets them.
	size_t switch_count;
	const struct trace_process *const *processes;
	size_t process_count;
	const struct trace_thread *const *threads;
	size_t thread_count;
	const struct trace_event_type *const *types;
	size_t type_count;
	uint64_t roles; // The ROLE_BIT of each role that has an event.
};

// What to open.
struct trace_selection {
	const char *const *operands; // Files, folders and patterns; "-" is standard input. There is at least one.
	size_t operand_count;
	// Of a set, the files outside these are not read.
	const char *host;	      // As trace_host_is_named takes it, or NULL.
	struct clock_range clock;     // Or else:
	struct time_stretch relative; // From the start of the earliest file. An end of 0 is none.
	// It takes nothing but regular files, so it neither waits for a writer nor makes a temporary copy.
	bool is_only_regular;
	// It saves the memory of the index of requests. Should that be needed, the files are read once more.
	bool postpones_requests;
};

// Whether it is more than the name of one file.
bool trace_selection_is_set(const struct trace_selection *selection);
// A file of another kind, of a newer version or without a whole header is ERROR_INPUT, but in a set that has others it
// only gets a notice. A file that is cut or damaged later on opens with a warning.
MUST_CHECK int trace_open_selection(const struct trace_selection *selection, struct trace **ret, struct error *err);
// The same for one operand.
MUST_CHECK int trace_open(const char *path, struct trace **ret, struct error *err);
void trace_destroy(struct trace *trace);
DEFINE_CLEANUP(struct trace, trace_destroy)

// Before any scan: the user's patterns, if there are any, say which assemblies are the app's.
void trace_set_app_patterns(struct trace *trace, const struct app_code *patterns);

// Before any scan: each stack is to be as its thread had it, and not the logical one of docs/async-stacks.md.
void trace_keep_stacks_physical(struct trace *trace);

const struct trace_contents *trace_contents(const struct trace *trace);
// In any case. A machine's name stands for all its boots, and a final * for any text.
bool trace_host_is_named(const struct trace_host *host, const char *name);
// NULL if the first file's header has no such key.
const char *trace_header_value(const struct trace *trace, const char *key);
bool trace_has_role(const struct trace *trace, enum event_role role);

// A copy that lives as long as the trace. Equal texts give one pointer.
const char *trace_keep_text(struct trace *trace, const char *text);
// Whether stacks get async callers: the trace has the events of tasks, and its stacks are not kept physical.
bool trace_infers_callers(const struct trace *trace);
// The logical stack of an event that is being visited, with a frame for each function; NULL if it has none.
const struct trace_stack *trace_stack_of(struct trace *trace, const struct trace_event *event);

// What a stack has a frame for. Far more of the later kinds are distinct, so they are made only for those who ask.
enum stack_detail {
	STACK_OF_FUNCTIONS,
	STACK_OF_LINES,	    // Each line in a function; the whole function where the line is not known.
	STACK_OF_INLINES,   // The same, and then each line in the functions that were inlined there.
	STACK_OF_LOCATIONS, // Each address, but for the markers that the model adds.
	STACK_DETAIL_COUNT,
};

const struct trace_stack *trace_detailed_stack_of(struct trace *trace, const struct trace_event *event,
						  enum stack_detail detail);
// The same without inferred callers, for what depends on the thread: its root, and what it is for.
const struct trace_stack *trace_thread_stack_of(struct trace *trace, const struct trace_event *event,
						enum stack_detail detail);

// The function whose code a process had at that address and time, as that file names it.
const struct trace_frame *trace_function_at(struct trace *trace, const struct recorded_file *file,
					    const struct trace_process *process, uint64_t address, uint64_t time_ns);

// Of the frames that scans have met so far.
size_t trace_frame_count(const struct trace *trace);
const struct trace_frame *trace_frame_at(const struct trace *trace, size_t index);
