#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "analysis/analysis.h"
#include "cli/verbs.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} verbs[] = {
	{ "record", record_main },	     { "collect", record_main },  { "collect-linux", record_main },
	{ "list-events", list_events_main }, { "probe", probe_main },	  { "list-profiles", list_profiles_main },
	{ "events", events_main },	     { "convert", convert_main },
};

// Otherwise the trace file could become descriptor 2, and messages would be written into it.
static void fill_closed_standard_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			abort();
}

int main(int argc, char **argv)
{
	fill_closed_standard_streams();
	// Tables are built on one thread and freed on another. With an arena for each, little of that memory is reused.
	mallopt(M_ARENA_MAX, 2);
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	if (argc == 2 && strcmp(argv[1], "--version") == 0) {
		puts("rec-trace " REC_TRACE_VERSION);
		return 0;
	}
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(verbs); i++)
		if (strcmp(argv[1], verbs[i].name) == 0)
			return verbs[i].run(argc - 1, argv + 1);
	const struct analysis *analysis = argc > 1 ? analysis_find(argv[1]) : NULL;
	return analysis ? analyze_main(analysis, argc - 1, argv + 1) : record_main(argc, argv);
}
