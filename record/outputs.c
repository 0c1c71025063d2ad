#include "record/outputs.h"

#include "record/continuous/rotation.h"
#include "record/sinks/trace_sink.h"

static int choose_path(struct outputs *outputs, const struct source_context *context, struct error *err)
{
	const struct record_settings *settings = context->settings;
	const struct continuous_settings *continuous = &settings->continuous;
	struct summary *summary = context->summary;
	if (continuous->rotate_ns ||
	    (flight_has_ring(&settings->flight) && (continuous->keep_bytes || continuous->on_file))) {
		int rc = file_series_init(&outputs->series, settings->output, context->targets->name,
					  &outputs->identity, err);
		summary->path = rc < 0 ? NULL : xstrdup(outputs->series.folder);
		return rc;
	}
	summary->path = output_path_choose(settings->output, context->targets->name, &summary->naming);
	if (continuous->on_file && summary->naming.extension) { // It may meet the files of other machines.
		CLEANUP(freep) char *usual = summary->path;
		CLEANUP(freep) char *name = file_series_single_name(context->targets->name, &outputs->identity);
		summary->path = xasprintf("%.*s%s", (int)(basename(usual) - usual), usual, name);
	}
	return 0;
}

static int create_flight(struct outputs *outputs, const struct source_context *context, struct error *err)
{
	const struct record_settings *settings = context->settings;
	const struct flight_settings *flight = &settings->flight;
	unsigned cpu_count = settings->cpus.count ?: (size_t)sysconf(_SC_NPROCESSORS_ONLN);
	for (size_t i = 0; i < flight->trigger_count; i++) {
		int rc = trigger_check_load(&flight->triggers[i], context->targets->machine, cpu_count, err);
		if (rc < 0)
			return rc;
	}
	// As in top, a process's 100 % is one CPU.
	unsigned full_cpu_count = context->targets->machine ? cpu_count : 1;
	return flight_create(flight, context->types, context->summary, outputs->series.folder ? &outputs->series : NULL,
			     full_cpu_count, &outputs->output, err);
}

int outputs_create(struct outputs *outputs, const struct source_context *context, struct memory_watch *memory,
		   pid_t command_pid, struct error *err)
{
	const struct record_settings *settings = context->settings;
	trace_identity_init(&outputs->identity);
	int rc = choose_path(outputs, context, err);
	if (rc < 0)
		return rc;
	CLEANUP(freep)
	char *first = outputs->series.folder
			      ? xasprintf("%s/%s", outputs->series.folder, outputs->identity.recording_id)
			      : NULL;
	uint64_t max_size = memory_watch_add_output(memory, first ?: context->summary->path, settings->max_size);
	struct file_store_settings store = { settings->continuous, outputs->series.folder, outputs->series.owner,
					     command_pid };
	if (max_size)
		store.continuous.keep_bytes = MIN(store.continuous.keep_bytes, max_size / 2);
	if ((store.folder || store.continuous.on_file) && (rc = file_store_create(&store, &outputs->store, err)) < 0)
		return rc;
	outputs->series.store = outputs->store;
	if (flight_has_ring(&settings->flight))
		return create_flight(outputs, context, err);
	if (!settings->continuous.rotate_ns)
		return trace_sink_create(context->summary, max_size, &outputs->output, err);
	outputs->output = rotation_create(&outputs->series, settings->continuous.rotate_ns, max_size, context->summary);
	return 0;
}

int outputs_start(struct outputs *outputs, const struct encoder_settings *settings, struct error *err)
{
	int rc = outputs->store ? file_store_start(outputs->store, err) : 0;
	return rc < 0 ? rc : outputs->output->start(outputs->output, settings, err);
}

int outputs_ship(struct outputs *outputs, const struct summary *summary, const struct interrupts *interrupts,
		 struct error *err)
{
	if (!outputs->store)
		return 0;
	if (!outputs->series.folder && summary->trace.path && !summary->trace.is_partial) {
		CLEANUP(freep) char *path = realpath(summary->trace.path, NULL);
		if (!path)
			return error_set(err, -errno, "cannot run --on-file on %s", summary->trace.path);
		file_store_add(outputs->store, path);
	}
	return file_store_finish(outputs->store, interrupts, err);
}

void outputs_free(struct outputs *outputs)
{
	file_store_destroy(outputs->store);
	file_series_free(&outputs->series);
}
