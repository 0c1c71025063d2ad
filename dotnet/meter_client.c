#include "dotnet/meter_client.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/time_units.h"

#define SHARED_SESSION "SHARED"
#define MAX_ASKED_SIZE 16000 // Of the names in one request.
#define LONGEST_AWAITED_INTERVAL_NS (2 * NS_PER_S)
#define READING_DELAY_NS (300 * NS_PER_MS) // Until a reading has come through the stream.
#define TIMER_ERROR_NS (5 * NS_PER_MS)
#define MAX_SHARED_FIGURE 1e9

void meter_client_free(struct meter_client *client)
{
	while (client->known_count)
		free(client->known[--client->known_count].name);
	meter_event_free(&client->event);
}

static void put_session(struct buffer *out, const char *id, uint64_t number)
{
	out->size = 0;
	buffer_printf(out, "SessionId=" SHARED_SESSION ";ClientId=%s", id);
	if (number)
		buffer_printf(out, "-%" PRIx64, number);
	buffer_text(out, ";Metrics=\"");
}

static void put_patterns(struct buffer *out, const struct meter_settings *settings)
{
	for (size_t i = 0; i < settings->count; i++)
		buffer_printf(out, "%s,", settings->patterns[i]);
}

void meter_client_begin(struct meter_client *client, uint64_t now_ns, struct buffer *out)
{
	const struct meter_settings *settings = client->settings;
	uint64_t interval_ms = settings->interval_ms ?: DEFAULT_METER_INTERVAL_MS;
	meter_client_free(client);
	*client = (struct meter_client){ settings,
					 client->queue,
					 client->process,
					 client->answered_patterns,
					 .begun_ns = now_ns,
					 .interval_ns = interval_ms * NS_PER_MS,
					 .max_series = settings->max_series ?: DEFAULT_MAX_SERIES,
					 .max_histograms = settings->max_histograms ?: DEFAULT_MAX_HISTOGRAMS };
	snprintf(client->id, sizeof(client->id), "rec-trace-%x-%" PRIx64, getpid(), now_ns);
	put_session(out, client->id, 0);
	put_patterns(out, settings);
	// The runtime reads the interval in the application's culture, where a point may separate thousands.
	buffer_printf(out, "\";RefreshInterval=%" PRIu64 "E-3;MaxTimeSeries=%" PRIu64 ";MaxHistograms=%" PRIu64,
		      interval_ms, client->max_series, client->max_histograms);
}

bool meter_client_wants_to_ask(const struct meter_client *client)
{
	for (size_t i = 0; i < client->known_count; i++)
		if (client->known[i].state == KNOWN_WANTED)
			return true;
	return client->was_turned_away;
}

// A meter under the name that the runtime has for it, since .NET 8 may mind the case.
static void put_known_meter(struct buffer *out, const struct meter_settings *settings, const char *meter)
{
	for (size_t i = 0; i < settings->count; i++)
		if (meter_pattern_matches(settings->patterns[i], meter, NULL))
			buffer_printf(out, "%s%s,", meter, strchrnul(settings->patterns[i], '\\'));
}

void meter_client_ask_again(struct meter_client *client, uint64_t now_ns, struct buffer *out)
{
	put_session(out, client->id, now_ns);
	if (client->was_turned_away)
		put_patterns(out, client->settings);
	client->was_turned_away = false;
	for (size_t i = 0; i < client->known_count && out->size < MAX_ASKED_SIZE; i++) {
		struct known_meter *meter = &client->known[i];
		if (meter->state != KNOWN_WANTED)
			continue;
		meter->state = KNOWN_ASKED;
		put_known_meter(out, client->settings, meter->name);
		runtime_gaps_add_interval(client->queue, GAP_METERS_ASKED_LATE, client->process, meter->listed_ns,
					  now_ns);
	}
	buffer_text(out, "\"");
}

// A bit for each pattern that selects the event's instrument.
static uint64_t matching_patterns(const struct meter_client *client)
{
	uint64_t bits = 0;
	for (size_t i = 0; i < client->settings->count; i++)
		if (meter_pattern_matches(client->settings->patterns[i], client->event.meter, client->event.instrument))
			bits |= UINT64_C(1) << i;
	return bits;
}

// `gap` has the kind and its details.
static void add_gap_once(struct meter_client *client, struct gap gap)
{
	uint64_t bit = UINT64_C(1) << (gap.kind - GAP_METERS_SERIES_LIMIT);
	if (client->added_gaps & bit)
		return;
	client->added_gaps |= bit;
	gap.pid = client->process->pid;
	gap.process_name = client->process->comm;
	queue_put_gap(client->queue, &gap);
}

// Returns whether the meter is new, so that the trace lists each once.
static bool note_instrument(struct meter_client *client, uint64_t time_ns)
{
	const struct meter_event *event = &client->event;
	struct known_meter *meter = client->known, *end = client->known + client->known_count;
	while (meter < end && strcmp(meter->name, event->meter) != 0)
		meter++;
	bool is_wanted = matching_patterns(client);
	if (meter == end && (client->known_count == MAX_KNOWN_METERS || !meter_name_is_plain(event->meter)))
		return false;
	if (meter == end)
		client->known[client->known_count++] = (struct known_meter){ xstrdup(event->meter), time_ns, 0 };
	if (is_wanted && event->step == METER_INSTRUMENT_BEGINS)
		meter->state = KNOWN_ASKED;
	else if (is_wanted && meter->state == KNOWN_UNWANTED)
		meter->state = KNOWN_WANTED;
	return meter == end;
}

static void note_limits(struct meter_client *client, bool of_series, bool of_histograms, uint64_t from_ns)
{
	if (of_series)
		add_gap_once(client,
			     (struct gap){ GAP_METERS_SERIES_LIMIT, .from_ns = from_ns, .count = client->max_series });
	if (of_histograms)
		add_gap_once(client, (struct gap){ GAP_METERS_HISTOGRAM_LIMIT, .from_ns = from_ns,
						   .count = client->max_histograms });
}

// A runtime says only once that a limit is reached, and that may have been before we joined.
static void end_reading(struct meter_client *client, uint64_t time_ns)
{
	client->has_joined |= time_ns + TIMER_ERROR_NS < client->begun_ns + client->interval_ns;
	if (client->has_joined)
		note_limits(client, client->series_count >= client->max_series,
			    client->histogram_count >= client->max_histograms, 0);
	client->series_count = client->histogram_count = 0;
	client->reading_ns = time_ns;
}

static uint64_t shared_figure(double figure, double scale, uint64_t fallback)
{
	return figure >= 0 && figure < MAX_SHARED_FIGURE ? (uint64_t)(figure * scale) : fallback;
}

static void take_shared_settings(struct meter_client *client)
{
	const struct meter_event *event = &client->event;
	client->was_turned_away = client->has_joined = true;
	client->interval_ns = shared_figure(event->interval_s, NS_PER_S, client->interval_ns);
	client->max_series = shared_figure(event->max_series, 1, client->max_series);
	client->max_histograms = shared_figure(event->max_histograms, 1, client->max_histograms);
	add_gap_once(client, (struct gap){ GAP_METERS_SHARED, .peak = (double)client->interval_ns,
					   .total = client->max_series, .count = client->max_histograms });
}

static bool take_event(struct meter_client *client, uint64_t time_ns)
{
	const struct meter_event *event = &client->event;
	uint64_t patterns = *event->meter ? matching_patterns(client) : 0;
	if (meter_step_is_value(event->step)) {
		client->series_count++;
		client->histogram_count += event->step == METER_HISTOGRAM;
		*client->answered_patterns |= patterns;
		return patterns;
	}
	switch (event->step) {
	case METER_READING_ENDS:
		end_reading(client, time_ns);
		return client->has_instruments;
	case METER_READING_BEGINS:
		if (client->has_joined)
			client->interval_ns = shared_figure(event->interval_s, NS_PER_S, client->interval_ns);
		return client->has_instruments;
	case METER_INSTRUMENT_EXISTS:
		return note_instrument(client, time_ns);
	case METER_INSTRUMENT_BEGINS:
		note_instrument(client, time_ns);
		client->has_instruments |= patterns != 0;
		return patterns;
	case METER_SERIES_LIMIT:
	case METER_HISTOGRAM_LIMIT:
		note_limits(client, event->step == METER_SERIES_LIMIT, event->step == METER_HISTOGRAM_LIMIT, time_ns);
		return true;
	case METER_FAILURE:
		add_gap_once(client, (struct gap){ GAP_METERS_FAILED, .from_ns = time_ns });
		return true;
	case METER_SESSION_TAKEN: // Where ours is running, it is another tool that is turned away.
		if (strcmp(event->session, SHARED_SESSION) == 0) {
			add_gap_once(client, (struct gap){ .kind = GAP_METERS_REFUSED_TOOL });
			return true;
		}
		// That tool's instruments have begun already, and its interval shows only in its readings.
		client->has_instruments = client->has_joined = true;
		client->max_series = client->max_histograms = UINT64_MAX;
		add_gap_once(client, (struct gap){ .kind = GAP_METERS_TAKEN });
		return true;
	case METER_SETTINGS_DIFFER:
		if (strcmp(event->client, client->id) == 0)
			take_shared_settings(client);
		else if (!client->has_joined)
			add_gap_once(client, (struct gap){ .kind = GAP_METERS_REFUSED_TOOL });
		return false;
	default:
		return patterns;
	}
}

bool meter_client_take(struct meter_client *client, const struct event_schema *schema, struct cursor payload,
		       uint64_t *time_ns)
{
	bool is_over = client->stop_ns && *time_ns > client->stop_ns && !meter_client_await_reading(client, *time_ns);
	meter_event_parse(&client->event, schema, payload);
	bool is_kept = !is_over && take_event(client, *time_ns);
	*time_ns = MIN(*time_ns, client->stop_ns ?: UINT64_MAX);
	return is_kept;
}

uint64_t meter_client_await_reading(struct meter_client *client, uint64_t now_ns)
{
	client->stop_ns = client->stop_ns ?: now_ns;
	// For a certain length, the reading that is nearest to the end is the last.
	uint64_t slack_ns = client->settings->is_timed ? client->interval_ns / 2 : 0;
	uint64_t until_ns = client->stop_ns + client->interval_ns + READING_DELAY_NS;
	bool has_come = client->reading_ns && client->reading_ns + slack_ns >= client->stop_ns;
	// The list of instruments may still be on its way.
	if (!client->has_instruments)
		until_ns = MIN(until_ns, client->begun_ns + 2 * READING_DELAY_NS);
	return has_come || now_ns >= until_ns || client->interval_ns > LONGEST_AWAITED_INTERVAL_NS ? 0 : until_ns;
}
