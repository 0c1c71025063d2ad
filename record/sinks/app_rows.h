// The rows that tell a trace of a process's app: its command line, which assemblies are its own, and its pod.
#pragma once
#include "process/process_app.h"
#include "record/sinks/rows.h"

void app_rows_put(struct rows *rows, const struct app *app);
size_t app_rows_most_size(const struct app *app);
// The path is as events/pod_path.h describes it. NULL gives no row.
void pod_row_put(struct rows *rows, const char *path);
