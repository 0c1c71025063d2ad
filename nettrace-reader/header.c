// The Trace block, and the clock that it describes.
#include <time.h>

#include "base/alloc.h"
#include "base/time_units.h"
#include "nettrace-reader/metadata.h"
#include "nettrace-reader/state.h"

#define NS_PER_SECOND UINT64_C(1000000000)
#define TM_YEAR_BASE 1900
#define MAX_KEYS 4096

uint64_t nettrace_ticks_to_ns(const struct nettrace_file_header *header, uint64_t ticks)
{
	if (header->ticks_per_second == NS_PER_SECOND)
		return ticks;
	unsigned __int128 ns = (unsigned __int128)ticks * NS_PER_SECOND / header->ticks_per_second;
	return ns > UINT64_MAX ? UINT64_MAX : ns;
}

static uint64_t read_date(struct cursor *c)
{
	struct tm date = { 0 };
	date.tm_year = cursor_u16(c) - TM_YEAR_BASE;
	date.tm_mon = cursor_u16(c) - 1;
	date.tm_wday = cursor_u16(c);
	date.tm_mday = cursor_u16(c);
	date.tm_hour = cursor_u16(c);
	date.tm_min = cursor_u16(c);
	date.tm_sec = cursor_u16(c);
	uint64_t ms = cursor_u16(c);
	time_t seconds = timegm(&date);
	if (seconds < 0 || (uint64_t)seconds > INT64_MAX / NS_PER_SECOND)
		return 0;
	return seconds * NS_PER_SECOND + ms * NS_PER_MS;
}

static void read_clock(struct nettrace_file_header *header, struct cursor *c)
{
	header->start_unix_ns = read_date(c);
	header->start_ticks = cursor_u64(c);
	header->ticks_per_second = cursor_u64(c);
	header->pointer_size = cursor_u32(c);
}

static int announce(struct reader_state *state, const struct cursor *body)
{
	if (body->overrun)
		return reader_state_malformed(state, "the header is incomplete");
	if (!state->header.ticks_per_second)
		return reader_state_malformed(state, "the header gives a clock rate of 0");
	if (state->header.pointer_size != sizeof(uint32_t) && state->header.pointer_size != sizeof(uint64_t))
		return reader_state_malformed(state, "the header gives a pointer size other than 4 or 8");
	if (state->handlers.header)
		state->handlers.header(state->context, &state->header);
	return 0;
}

int header_parse_v4(struct reader_state *state, struct cursor body)
{
	read_clock(&state->header, &body);
	state->header.pid = cursor_u32(&body);
	state->header.cpu_count = cursor_u32(&body);
	return announce(state, &body);
}

static char *read_text(struct cursor *c)
{
	struct cursor text = cursor_counted_text(c);
	return xstrndup((const char *)text.pos, text.left);
}

int header_parse_v6(struct reader_state *state, struct cursor body)
{
	struct nettrace_file_header *header = &state->header;
	read_clock(header, &body);
	uint32_t count = cursor_u32(&body);
	if (count > MAX_KEYS)
		return reader_state_malformed(state, "the header has too many keys");
	state->key_bytes = body.left;
	struct nettrace_key *keys = xcalloc(count + 1, sizeof(*keys));
	header->keys = keys;
	header->key_count = count;
	for (uint32_t i = 0; i < count; i++) {
		keys[i].key = read_text(&body);
		keys[i].value = read_text(&body);
		if (strcmp(keys[i].key, "ProcessId") == 0)
			header->pid = strtoul(keys[i].value, NULL, 10);
		else if (strcmp(keys[i].key, "HardwareThreadCount") == 0)
			header->cpu_count = strtoul(keys[i].value, NULL, 10);
	}
	return announce(state, &body);
}
