// Writes a trace in another tool's format.
#pragma once
#include "report/metric.h"

enum convert_format {
	CONVERT_NONE, // The trace as it is.
	CONVERT_SPEEDSCOPE,
	CONVERT_CHROMIUM,
	CONVERT_PPROF,
	CONVERT_FOLDED,
	CONVERT_HTML,
	CONVERT_FORMAT_COUNT,
};

struct conversion {
	enum convert_format format; // Not CONVERT_NONE.
	struct trace_view *view;
	struct metric metric; // Unused by CONVERT_CHROMIUM, which shows everything.
	const char *title;    // The trace's name.
};

// With its first dot, as in ".pb.gz".
const char *convert_extension(enum convert_format format);
// Borrows fd, which need not be seekable; fd_name is for messages.
MUST_CHECK int convert_write(const struct conversion *conversion, int fd, const char *fd_name, struct error *err);
