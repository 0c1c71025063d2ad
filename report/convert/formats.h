// One function for each format. They word a failure to read the trace; a failure to write stays in `out`.
#pragma once
#include "report/convert/convert.h"
#include "report/convert/output.h"

typedef int format_writer(const struct conversion *conversion, struct convert_output *out, struct error *err);

format_writer speedscope_write, chromium_write, pprof_write, folded_write, html_write;
