// The source of kernel events: tracepoints, software events, page faults, disk requests and system calls. They have
// rings of their own, so that no flood of them displaces a CPU sample or a mapping.
#pragma once
#include "record/sources/source.h"

source_factory kernel_events_create;
