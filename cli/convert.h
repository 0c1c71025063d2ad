// --format, for the convert verb and for a recording.
#pragma once
#include "base/error.h"

enum convert_format {
	CONVERT_NONE, // The trace as it is.
	CONVERT_SPEEDSCOPE,
	CONVERT_CHROMIUM,
	CONVERT_PPROF,
	CONVERT_FOLDED,
	CONVERT_HTML,
	CONVERT_FILTRACE,
	CONVERT_FORMAT_COUNT,
};

// Takes the name in any case. "nettrace", which dotnet-trace takes too, is CONVERT_NONE.
MUST_CHECK int convert_format_parse(const char *text, enum convert_format *ret, struct error *err);
// Converts a finished trace to a file beside it, and returns that file's path as a new string. Not for CONVERT_NONE.
MUST_CHECK int convert_beside(const char *trace_path, enum convert_format format, char **ret_path, struct error *err);
