// A question about a trace. Each is one file that defines `const struct analysis NAME_analysis`, and one line in
// analyses.c. Its verb, its --help, its text and its JSON all come from that.
#pragma once
#include <stddef.h>

#include "analysis/result.h"
#include "trace/needs.h"
#include "trace/scan.h"

#define DEFAULT_ROW_LIMIT 15

// What a parameter's member of the state is. One that was not given stays zero.
enum parameter_type {
	PARAMETER_FLAG,	     // A bool.
	PARAMETER_TEXT,	     // A const char *.
	PARAMETER_ROW_LIMIT, // A size_t, which is SIZE_MAX for all rows.
	PARAMETER_DURATION,  // A uint64_t of nanoseconds.
	PARAMETER_PERCENT,   // A struct percent_parameter.
};

struct percent_parameter {
	bool is_given;
	double percent; // Not negative.
};

// A list of these ends with a zeroed one.
struct analysis_parameter {
	const char *name;
	char letter; // Or 0.
	enum parameter_type type;
	const char *value_name; // NULL for a flag.
	const char *help;
	size_t offset; // In the state.
};

struct analysis {
	const char *name;
	const char *description;		     // One sentence, for --help.
	const struct analysis_parameter *parameters; // May be NULL.
	unsigned needs;				     // Any of these, of enum trace_need. With 0, any trace will do.
	bool explains_loss;			     // Otherwise its result gets a warning if events were lost.
	bool follows_root;   // --root narrows all of its answer. Otherwise it gets a warning that only samples are.
	bool reads_requests; // If the trace has any, although it does not need them.
	size_t state_size;   // The state starts zeroed, but for its parameters.
	// Whether its parameters make it read them. May be NULL.
	bool (*asks_of_requests)(const void *state);
	// Only of an analysis that compares. Before `begin`, it reads what the question's trace is compared with, which
	// must outlive the question. That may be the same trace under another scope.
	int (*take_baseline)(void *state, struct trace *trace, const struct trace_scope *scope, struct error *err);
	// Adds its listeners to the scan, which other analyses may share.
	int (*begin)(void *state, struct trace_scan *scan, struct error *err);
	// After the scan. NULL if others only read its state.
	int (*finish)(void *state, const struct trace_scan *scan, struct result *result, struct error *err);
	// Frees what the state holds, however far it got. May be NULL.
	void (*release)(void *state);
};

// It ends with NULL.
extern const struct analysis *const analyses[];
// NULL if there is none of that name.
const struct analysis *analysis_find(const char *name);

// An analysis with its parameters, and in the end its result.
struct question {
	const struct analysis *analysis;
	void *state;
	struct result result;
	bool may_fail; // Its failure does not stop the others of its scan, and is kept instead.
	struct error *failure;
};

struct question question_create(const struct analysis *analysis);
// Also serves as a CLEANUP guard.
void question_free(struct question *question);
// The member of the state that takes the parameter of that name, which the analysis must have.
void *question_parameter(struct question *question, const char *name);

// Answers them all in one pass over the trace. It stops at the first failure of one that may not fail. Each result then
// states its scope and what it rests on, which is the scope's events unless it has called result_rests_on, and warns if
// that is thin.
MUST_CHECK int questions_answer(struct question *questions, size_t count, struct trace *trace,
				const struct trace_scope *scope, struct error *err);
// The steps before and after the pass, for an analysis that is made of others. A question whose events were not
// recorded fails to begin, with -ENODATA.
MUST_CHECK int question_begin(struct question *question, struct trace_scan *scan, struct error *err);
MUST_CHECK int question_finish(struct question *question, const struct trace_scan *scan, struct error *err);
// question_finish does this, unless the analysis explains the loss itself.
void result_warn_of_loss(struct result *result, const struct trace *trace);
void result_warn_of_scope(struct result *result, const struct trace_scope *scope);
