// How well what a user typed fits a function's name.
#pragma once
#include "trace/trace.h"

enum name_match {
	MATCH_NONE,
	MATCH_DETAIL, // In its module, namespace, parameters or type arguments.
	MATCH_PART,
	MATCH_WORD,
	MATCH_WHOLE
};

// name is a title or "module!function", the end of one with or without parameters, or else a part in any case. The
// frame is a whole function's, and trace_join_functions has been called.
enum name_match frame_match_name(const struct trace_frame *frame, const char *name);
