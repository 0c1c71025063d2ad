// Internal to the view: which events mean something to the verbs.
#pragma once
#include "report/trace.h"

// full_name is "Provider/name", as in a view_event_type.
enum event_role role_of(const char *full_name);
bool is_bookkeeping(const struct view_event_type *type, bool trace_has_cpu_samples);
