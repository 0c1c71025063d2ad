// Two times with a comma between them. What is printed of a range must mean that range.
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock_time.h"

#define NOW_NS UINT64_C(1774699200000000000)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = xstrndup((const char *)data, size);
	char *end = text;
	struct clock_range range = { 0 }, printed = { 0 };
	clock_time_parse(strsep(&end, ","), NOW_NS, &range.from);
	range.is_one_unit = !end || !clock_time_parse(end, NOW_NS, &range.to);
	struct clock_span span, again;
	if (!range.from.is_given || !clock_range_meets(&range, 0, NOW_NS, &span))
		return 0;
	clock_text_plain(span.to_ns, &range);
	if (!clock_time_parse(clock_text_iso(span.from_ns).text, NOW_NS, &printed.from) ||
	    !clock_range_meets(&printed, 0, NOW_NS, &again) || again.from_ns != span.from_ns)
		abort();
	return 0;
}
