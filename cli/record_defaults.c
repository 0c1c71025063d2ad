#include "cli/record_defaults.h"

#include "cli/values.h"
#include "linux/clock.h"
#include "record/sinks/output_file.h"

#define DEFAULT_RING_NS (30 * NS_PER_S)
#define DEFAULT_TRIGGERED_DUMPS 10
#define DEFAULT_CALLS_PER_SECOND 5000
#define DEFAULT_ON_FILE_TIMEOUT_NS (300 * NS_PER_S)
#define DEFAULT_PERIOD_NS NS_PER_MS
#define TRIAGE_PERIOD_NS (4 * NS_PER_MS)

static const char *text_or_null(struct buffer *list)
{
	return list->data ? buffer_string(list) : NULL;
}

static int resolve_events(struct record_options *options, struct error *err)
{
	struct record_settings *settings = &options->settings;
	struct event_request request = { text_or_null(&options->providers),
					 text_or_null(&options->profiles),
					 text_or_null(&options->clr_events),
					 options->clr_event_level,
					 settings->keep_secrets,
					 .spans = text_or_null(&options->spans) };
	settings->perf_events = text_or_null(&options->perf_events);
	bool names_dotnet_events = request.providers || request.profiles || request.clr_events;
	if (!names_dotnet_events && settings->kernel_sources & (KERNEL_CPU_SAMPLES | KERNEL_WAITS))
		request.profiles = "dotnet-common";
	else if (!names_dotnet_events && settings->calls)
		request.profiles = "exceptions";
	else if (!names_dotnet_events && !settings->kernel_sources && !settings->perf_events)
		request.profiles = "dotnet-common,cpu-sampling";
	unsigned kernel_sources = 0;
	int rc = providers_resolve(&request, &settings->providers, &kernel_sources, err);
	settings->targets.command.has_own_build_nodes = provider_list_has_profile(&settings->providers, "build");
	bool is_triage = provider_list_has_profile(&settings->providers, "triage");
	settings->samples_waits = is_triage && !(settings->kernel_sources & KERNEL_WAITS) &&
				  !provider_list_has_profile(&settings->providers, "thread-time");
	settings->period_ns = settings->period_ns ?: is_triage ? TRIAGE_PERIOD_NS : DEFAULT_PERIOD_NS;
	settings->kernel_sources |= kernel_sources;
	if (rc == 0 && !settings->kernel_sources && !settings->perf_events && !settings->providers.count)
		return refuse_option(err, "the options leave nothing to record",
				     "Name a profile or a provider, or add --on-cpu.");
	return rc;
}

// Adds the events that the triggers and --calls need to those that the user asked for.
static int add_trigger_events(struct record_options *options, struct error *err)
{
	struct record_settings *settings = &options->settings;
	CLEANUP(buffer_free) struct buffer providers = { 0 };
	for (size_t i = 0; i < settings->flight.trigger_count; i++) {
		trigger_classify_provider(&settings->flight.triggers[i], &settings->providers);
		trigger_add_required_events(&settings->flight.triggers[i], &providers, &options->perf_events);
		if (settings->flight.triggers[i].kind == TRIGGER_CPU)
			settings->kernel_sources |= KERNEL_CPU_SAMPLES;
	}
	if (settings->calls) // They tell when a call was ended by one.
		trigger_add_required_events(&(struct trigger){ .kind = TRIGGER_EXCEPTION }, &providers, NULL);
	settings->perf_events = text_or_null(&options->perf_events);
	return providers.size ? provider_list_widen(&settings->providers, buffer_string(&providers), err) : 0;
}

static int check_calls(struct record_settings *settings, struct error *err)
{
	bool is_needed = settings->calls_per_second;
	for (size_t i = 0; i < settings->flight.trigger_count; i++)
		is_needed |= settings->flight.triggers[i].kind == TRIGGER_CALL;
	if (!settings->calls)
		return is_needed ? refuse_option(
					   err,
					   "--call-budget and a call trigger are about the calls that --calls records",
					   "Add --calls with a method's name, like --calls 'Cart.Add*'.")
				 : 0;
	settings->calls_per_second = settings->calls_per_second ?: DEFAULT_CALLS_PER_SECOND;
	const struct target_settings *targets = &settings->targets;
	if (targets->machine || !(targets->pid_count || targets->name || targets->cgroups.size ||
				  targets->containers.size || targets->pods.size || targets->command.argv))
		return refuse_option(
			err, "--calls is not for the whole machine",
			"Choose processes with --pid, --name, --container, --pod, --cgroup or -- COMMAND.");
	if (settings->sampler == SAMPLER_PERF || settings->jit_symbols == JIT_SYMBOLS_PERF_MAP ||
	    settings->jit_symbols == JIT_SYMBOLS_NONE)
		return refuse_option(err, "--calls needs BPF, and the names in the runtime's events",
				     "Leave out --sampler and --jit-symbols.");
	return 0;
}

static int complete_meters(struct record_settings *settings, struct error *err)
{
	struct meter_settings *meters = &settings->meters;
	if (!meters->count && (meters->interval_ms || meters->max_series || meters->max_histograms))
		return refuse_option(err, "--meter-interval, --max-time-series and --max-histograms are for meters",
				     "Add --meters NAME.");
	if (meters->count && provider_list_find(&settings->providers, PROVIDER_METERS))
		return refuse_option(err, "--meters records the provider " PROVIDER_METERS ", which is given too",
				     "Leave the provider out.");
	meters->is_timed = settings->duration_ns;
	// A runtime counts as reached once it has a session of providers. This one selects no event.
	bool lacks_providers = meters->count && !settings->providers.count;
	return lacks_providers ? provider_list_widen(&settings->providers, PROVIDER_RUNTIME ":0:1", err) : 0;
}

static int check_combinations(struct record_options *options, struct error *err)
{
	struct record_settings *settings = &options->settings;
	struct flight_settings *flight = &settings->flight;
	if (flight->trigger_count) {
		flight->ring_ns = flight_has_ring(flight) ? flight->ring_ns : DEFAULT_RING_NS;
		flight->max_dumps = flight->max_dumps ?: DEFAULT_TRIGGERED_DUMPS;
	}
	bool has_ring = flight_has_ring(flight), to_stdout = settings->targets.command.stdout_to_stderr;
	if (flight->after_ns && !flight->trigger_count)
		return refuse_option(err, "--after says how long to record on after a trigger, and there is none",
				     "Add --trigger.");
	if (flight->max_dumps && !has_ring)
		return refuse_option(err, "--max-dumps is for a flight recording", "Add --ring or --trigger.");
	if (settings->max_size && has_ring)
		return refuse_option(err, "--max-size does not apply to a flight recording",
				     "Bound it with --ring SIZE and --max-dumps.");
	if (to_stdout && (options->live || options->format != CONVERT_NONE))
		return refuse_option(err, "--live and --format need the trace to go to a file",
				     "Name one with --output.");
	if (options->format != CONVERT_NONE && settings->output && output_path_is_stream(settings->output))
		return refuse_option(err, "--format reads the trace back, and the output is a pipe or a device",
				     "Name a file with --output, or pipe the trace into rec-trace convert -.");
	return check_calls(settings, err);
}

static int check_continuous(struct record_options *options, struct error *err)
{
	struct record_settings *settings = &options->settings;
	struct continuous_settings *continuous = &settings->continuous;
	bool has_ring = flight_has_ring(&settings->flight);
	// A DaemonSet has the same options on the nodes that have no such pod yet.
	settings->targets.awaits_new |= settings->targets.pods.size && (has_ring || continuous->rotate_ns);
	if (continuous->on_file_timeout_ns && !continuous->on_file)
		return refuse_option(err, "--on-file-timeout is for the command of --on-file", "Add --on-file.");
	if (!continuous->rotate_ns && !continuous->keep_bytes && !continuous->on_file)
		return 0;
	settings->targets.awaits_new |= continuous->rotate_ns > 0;
	continuous->on_file_timeout_ns = continuous->on_file_timeout_ns ?: DEFAULT_ON_FILE_TIMEOUT_NS;
	if (continuous->rotate_ns && has_ring)
		return refuse_option(err, "--rotate writes everything, and a flight recorder only its dumps",
				     "Leave out either --rotate, or --ring and --trigger.");
	if (continuous->rotate_ns && settings->max_size)
		return refuse_option(err, "--max-size does not apply with --rotate", "Bound the files with --keep.");
	if (continuous->keep_bytes && !continuous->rotate_ns && !has_ring)
		return refuse_option(err, "--keep prunes rotated files and dumps, and this recording makes one file",
				     "Add --rotate or --ring, or bound the file with --max-size.");
	if (options->format != CONVERT_NONE)
		return refuse_option(
			err, "--format does not apply with --rotate, --keep or --on-file",
			"Convert each file in the command: --on-file 'rec-trace convert \"$1\" --format pprof'.");
	if (settings->output && output_path_is_stream(settings->output))
		return refuse_option(err,
				     "--rotate, --keep and --on-file need files, and the output is a pipe or a device",
				     "Name a folder with --output.");
	return 0;
}

int record_options_complete(struct record_options *options, struct error *err)
{
	struct record_settings *settings = &options->settings;
	int rc = check_combinations(options, err) ?: check_continuous(options, err) ?: resolve_events(options, err) ?: add_trigger_events(options, err);
	if (rc == 0)
		rc = complete_meters(settings, err);
	// Side sessions are streams.
	return rc
		       ?: side_sessions_resolve(&settings->providers, settings->sides,
						settings->transport == TRANSPORT_USER_EVENTS, settings->keep_secrets,
						&settings->kernel_sources, err);
}
