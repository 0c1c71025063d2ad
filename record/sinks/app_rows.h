// The rows that tell a trace of a process's app: its command line, and which assemblies are its own.
#pragma once
#include "process/process_app.h"
#include "record/sinks/rows.h"

void app_rows_put(struct rows *rows, const struct app *app);
size_t app_rows_most_size(const struct app *app);
