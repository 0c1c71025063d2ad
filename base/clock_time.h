// Times on the clock, as people write them: "03:12", "yesterday 03:12:30", "2026-12-31", "2026-12-31T03:12+01:00".
// Instants are nanoseconds since 1970, in UTC. A time without a zone is in the local one.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct clock_time {
	bool is_given, has_date, has_zone;
	int year, month, day;
	int hour, minute, second;
	uint32_t ns;
	int zone_s;	  // East of UTC.
	uint64_t unit_ns; // Of the last part that was written; 0 for a day, whose length varies.
};

// A zeroed struct is no range. One end takes the date and the zone that it lacks from the other.
struct clock_range {
	struct clock_time from, to;
	uint64_t length_ns; // In place of `to`, or 0.
	bool is_one_unit;   // In place of `to`: it is the day, the minute or the second that `from` names.
};

struct clock_span {
	uint64_t from_ns, to_ns; // The end is exclusive, and UINT64_MAX if it was left out.
};

// False if the text is no such time. now_ns gives "today" and "yesterday" their dates.
bool clock_time_parse(const char *text, uint64_t now_ns, struct clock_time *ret);

static inline bool clock_range_is_given(const struct clock_range *range)
{
	return range->from.is_given || range->to.is_given;
}

static inline bool clock_range_has_date(const struct clock_range *range)
{
	return range->from.has_date || range->to.has_date;
}

static inline bool clock_range_has_zone(const struct clock_range *range)
{
	return range->from.has_zone || range->to.has_zone;
}

// Whether the range has any of the instants from first_ns to last_ns. Without a date it recurs every day, and *ret is
// the last day's that has. If an end was left out, the other must then lie among those instants.
bool clock_range_meets(const struct clock_range *range, uint64_t first_ns, uint64_t last_ns, struct clock_span *ret);

struct clock_text {
	char text[64];
};

// ISO 8601 in UTC, with as many decimals as it needs: "2026-12-31T03:12:00.25Z".
struct clock_text clock_text_iso(uint64_t unix_ns);
// For people, to the millisecond and in the zone of the range: "2026-12-31 04:12:00 CET".
struct clock_text clock_text_plain(uint64_t unix_ns, const struct clock_range *zone_of);
// The second of two such texts, without its date if that is the first's.
const char *clock_text_after(const struct clock_text *first, const struct clock_text *second);
