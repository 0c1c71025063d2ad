// The writers of other tools' formats.
#pragma once
#include "render/conversion.h"

conversion_writer speedscope_write, chromium_write, pprof_write, folded_write, filtrace_write;
