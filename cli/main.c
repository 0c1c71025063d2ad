#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "analysis/analysis.h"
#include "base/embed.h"
#include "base/static_link.h"
#include "cli/closing_diagnosis.h"
#include "cli/exit_status.h"
#include "cli/read_progress.h"
#include "cli/response_files.h"
#include "cli/verbs.h"

EMBED(own_license, "LICENSE")

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} verbs[] = {
	{ "list-events", list_events_main },
	{ "list-profiles", list_profiles_main },
	{ "events", events_main },
	{ "convert", convert_main },
	{ "symbolize", symbolize_main },
	{ "mcp", mcp_main },
	{ "heap", heap_main },
};

// Otherwise the trace file could become descriptor 2, and messages would be written into it.
static void fill_closed_standard_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			abort();
}

// The verbs that stand in for dotnet-trace's take its response files, and one of those may hold the verb.
static int record_or_probe(int argc, char **argv)
{
	CLEANUP(command_words_free) struct command_words words = { 0 };
	struct error err;
	if (response_files_expand(argc, argv, &words, &err) < 0)
		return report_error(&err);
	const char *verb = words.argv[1] ?: "";
	bool is_probe = strcmp(verb, "probe") == 0;
	bool has_verb = is_probe || strcmp(verb, "record") == 0 || strcmp(verb, "collect") == 0 ||
			strcmp(verb, "collect-linux") == 0;
	// The verb may reorder its words, or leave some out.
	CLEANUP(freep) char **own = xmemdup(words.argv, (words.argc + 1) * sizeof(*own));
	int count = (int)words.argc - has_verb;
	if (count == 2 && (strcmp(own[has_verb + 1], "/h") == 0 || strcmp(own[has_verb + 1], "/?") == 0))
		own[has_verb + 1] = "--help";
	is_probe |= take_probe_option(&count, own + has_verb);
	return is_probe ? probe_main(count, own + has_verb) : record_main(count, own + has_verb);
}

int main(int argc, char **argv)
{
	fill_closed_standard_streams();
	// Tables are built on one thread and freed on another. With an arena for each, little of that memory is reused.
	mallopt(M_ARENA_MAX, 2);
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	read_progress_enable();
	if (argc == 2 && strcmp(argv[1], "--version") == 0) {
		puts("rec-trace " REC_TRACE_VERSION);
		if (link_is_static())
			puts("Linked statically, so it cannot download symbols. --licenses prints its libraries' "
			     "notices.");
		return 0;
	}
	if (argc == 2 && strcmp(argv[1], "--licenses") == 0) {
		printf("%s%s", own_license, link_is_static() ? static_link_notices : "");
		return 0;
	}
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(verbs); i++)
		if (strcmp(argv[1], verbs[i].name) == 0)
			return verbs[i].run(argc - 1, argv + 1);
	if (argc > 1 && strcmp(argv[1], CLOSING_DIAGNOSIS_VERB) == 0)
		return closing_diagnosis_main(argc - 1, argv + 1);
	const struct analysis *analysis = argc > 1 ? analysis_find(argv[1]) : NULL;
	if (!analysis)
		return record_or_probe(argc, argv);
	// An answer takes a moment, in which memory that was given back would only be faulted in again.
	mallopt(M_TOP_PAD, 4 << 20);
	mallopt(M_TRIM_THRESHOLD, 256 << 20);
	return analyze_main(analysis, argc - 1, argv + 1);
}
