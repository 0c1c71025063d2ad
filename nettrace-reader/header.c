// The Trace block, and the clock that it describes.
#include <time.h>

#include "base/alloc.h"
#include "nettrace-reader/metadata.h"
#include "nettrace-reader/trace.h"

#define NS_PER_SECOND UINT64_C(1000000000)
#define NS_PER_MS UINT64_C(1000000)
#define TM_YEAR_BASE 1900
#define MAX_KEYS 4096

uint64_t trace_ticks_to_ns(const struct trace_header *header, uint64_t ticks)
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

static void read_clock(struct trace_header *header, struct cursor *c)
{
	header->start_unix_ns = read_date(c);
	header->start_ticks = cursor_u64(c);
	header->ticks_per_second = cursor_u64(c);
	header->pointer_size = cursor_u32(c);
}

static int announce(struct trace *trace, const struct cursor *body)
{
	if (body->overrun)
		return trace_malformed(trace, "the header is incomplete");
	if (!trace->header.ticks_per_second)
		return trace_malformed(trace, "the header gives a clock rate of 0");
	if (trace->header.pointer_size != sizeof(uint32_t) && trace->header.pointer_size != sizeof(uint64_t))
		return trace_malformed(trace, "the header gives a pointer size other than 4 or 8");
	if (trace->handlers.header)
		trace->handlers.header(trace->context, &trace->header);
	return 0;
}

int header_parse_v4(struct trace *trace, struct cursor body)
{
	read_clock(&trace->header, &body);
	trace->header.pid = cursor_u32(&body);
	trace->header.cpu_count = cursor_u32(&body);
	return announce(trace, &body);
}

static char *read_text(struct cursor *c)
{
	struct cursor text = cursor_counted_text(c);
	return xstrndup((const char *)text.pos, text.left);
}

int header_parse_v6(struct trace *trace, struct cursor body)
{
	struct trace_header *header = &trace->header;
	read_clock(header, &body);
	uint32_t count = cursor_u32(&body);
	if (count > MAX_KEYS)
		return trace_malformed(trace, "the header has too many keys");
	trace->key_bytes = body.left;
	struct trace_key *keys = xcalloc(count + 1, sizeof(*keys));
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
	return announce(trace, &body);
}
