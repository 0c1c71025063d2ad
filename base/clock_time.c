#include "base/clock_time.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/macros.h"
#include "base/time_units.h"

#define TM_YEAR_BASE 1900
#define FIRST_YEAR 1970
#define LAST_YEAR 2261 // Its nanoseconds fit 63 bits.
#define NS_DIGITS 9

static bool take_word(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

// -1 unless there are at least so many digits.
static int take_number(const char **text, int least_digits, int most_digits)
{
	int number = 0, count = 0;
	for (; count < most_digits && isdigit((unsigned char)**text); count++)
		number = 10 * number + *(*text)++ - '0';
	return count < least_digits ? -1 : number;
}

static void set_date(struct clock_time *time, const struct tm *date)
{
	time->has_date = true;
	time->year = date->tm_year + TM_YEAR_BASE;
	time->month = date->tm_mon + 1;
	time->day = date->tm_mday;
}

static bool take_date(const char **text, struct clock_time *time)
{
	const char *at = *text;
	struct tm date = { .tm_year = take_number(&at, 4, 4) - TM_YEAR_BASE };
	bool has_dashes = take_word(&at, "-");
	int month = take_number(&at, 2, 2);
	if (has_dashes && !take_word(&at, "-"))
		return false;
	int day = take_number(&at, 2, 2);
	// Eight digits alone are a number of seconds.
	if (date.tm_year < FIRST_YEAR - TM_YEAR_BASE || date.tm_year > LAST_YEAR - TM_YEAR_BASE ||
	    (!has_dashes && *at != 'T'))
		return false;
	date.tm_mon = month - 1;
	date.tm_mday = day;
	timegm(&date);
	if (date.tm_mon != month - 1 || date.tm_mday != day)
		return false;
	set_date(time, &date);
	*text = at;
	return true;
}

// After a date, the colons and the minutes may be left out.
static bool take_time_of_day(const char **text, bool follows_date, struct clock_time *time)
{
	time->hour = take_number(text, 1, 2);
	time->unit_ns = 3600 * NS_PER_S;
	bool has_colons = **text == ':';
	if (!has_colons && !follows_date)
		return false;
	int *parts[] = { &time->minute, &time->second };
	for (size_t i = 0;
	     i < ARRAY_SIZE(parts) && (has_colons ? take_word(text, ":") : isdigit((unsigned char)**text)); i++) {
		*parts[i] = take_number(text, 2, 2);
		time->unit_ns /= 60;
	}
	if (time->unit_ns == NS_PER_S && take_word(text, ".")) {
		for (; time->unit_ns > 1 && isdigit((unsigned char)**text); ++*text) {
			time->unit_ns /= 10;
			time->ns += time->unit_ns * (**text - '0');
		}
	}
	bool is_midnight = time->hour == 24 && !time->minute && !time->second && !time->ns;
	return is_midnight || (time->hour >= 0 && time->hour < 24 && time->minute >= 0 && time->minute < 60 &&
			       time->second >= 0 && time->second < 60);
}

// No zone has other minutes, so the end of 2026-12-31 03:12-03:15 is not taken for one.
static bool take_zone(const char **text, struct clock_time *time)
{
	*text += strspn(*text, " ");
	time->has_zone = take_word(text, "Z") || take_word(text, "UTC") || take_word(text, "GMT");
	if (**text != '+' && **text != '-')
		return true;
	int sign = *(*text)++ == '-' ? -1 : 1, hours = take_number(text, 1, 2);
	int minutes = take_word(text, ":") || **text ? take_number(text, 2, 2) : 0;
	time->has_zone = true;
	time->zone_s = sign * (3600 * hours + 60 * minutes);
	return hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60 && minutes % (sign < 0 ? 30 : 15) == 0;
}

static struct tm date_in_zone(uint64_t unix_ns, const struct clock_time *zone)
{
	time_t seconds = (time_t)(unix_ns / NS_PER_S) + zone->zone_s;
	struct tm date = { 0 };
	tzset();
	(zone->has_zone ? gmtime_r : localtime_r)(&seconds, &date);
	return date;
}

bool clock_time_parse(const char *text, uint64_t now_ns, struct clock_time *ret)
{
	struct clock_time time = { .is_given = true };
	text += strspn(text, " ");
	bool is_yesterday = take_word(&text, "yesterday"), is_named = is_yesterday || take_word(&text, "today");
	bool has_day = is_named || take_date(&text, &time);
	bool has_time = !has_day || (*text && strchr("Tt _", *text) && isdigit((unsigned char)text[1]));
	text += has_day && has_time;
	if ((has_time && !take_time_of_day(&text, has_day, &time)) || !take_zone(&text, &time) || *text)
		return false;
	if (is_named) {
		struct tm today = date_in_zone(now_ns, &time);
		set_date(&time, &today);
		time.day -= is_yesterday;
	}
	*ret = time;
	return true;
}

// When daylight saving time ends, an hour comes twice, and mktime gives either.
static time_t local_seconds(struct tm date, bool is_second_time)
{
	struct tm wanted = date;
	wanted.tm_isdst = !is_second_time;
	time_t usual = mktime(&date), seconds = mktime(&wanted);
	return wanted.tm_hour == date.tm_hour && wanted.tm_min == date.tm_min ? seconds : usual;
}

static uint64_t instant_of(const struct clock_time *time, int days_later, bool is_second_time)
{
	struct tm date = { .tm_year = time->year - TM_YEAR_BASE,
			   .tm_mon = time->month - 1,
			   .tm_mday = time->day + days_later,
			   .tm_hour = time->hour,
			   .tm_min = time->minute,
			   .tm_sec = time->second,
			   .tm_isdst = -1 };
	time_t seconds = time->has_zone ? timegm(&date) - time->zone_s : local_seconds(date, is_second_time);
	return seconds < 0 ? 0 : seconds * NS_PER_S + time->ns;
}

static void fill_in(struct clock_time *time, const struct clock_time *other)
{
	if (!time->has_zone) {
		time->has_zone = other->has_zone;
		time->zone_s = other->zone_s;
	}
	if (!time->has_date) {
		time->year = other->year;
		time->month = other->month;
		time->day = other->day;
	}
}

// One of its ends has a date.
static struct clock_span span_of(struct clock_range range, bool is_second_time)
{
	fill_in(&range.from, &range.to);
	fill_in(&range.to, &range.from);
	struct clock_span span = { range.from.is_given ? instant_of(&range.from, 0, is_second_time) : 0,
				   range.to.is_given ? instant_of(&range.to, 0, is_second_time) : UINT64_MAX };
	if (range.length_ns)
		span.to_ns = span.from_ns + range.length_ns;
	else if (range.is_one_unit)
		span.to_ns = range.from.unit_ns ? span.from_ns + range.from.unit_ns
						: instant_of(&range.from, 1, is_second_time);
	else if (span.to_ns < span.from_ns && !range.to.has_date) // It crosses midnight.
		span.to_ns = instant_of(&range.to, 1, is_second_time);
	else if (span.to_ns < span.from_ns && !range.from.has_date)
		span.from_ns = instant_of(&range.from, -1, is_second_time);
	return span;
}

static const struct clock_time *zone_of_range(const struct clock_range *range)
{
	return range->from.has_zone ? &range->from : &range->to;
}

static bool meets(const struct clock_range *range, bool is_second_time, uint64_t first_ns, uint64_t last_ns,
		  struct clock_span *ret)
{
	if (clock_range_has_date(range)) {
		*ret = span_of(*range, is_second_time);
		return ret->from_ns <= last_ns && ret->to_ns > first_ns && ret->from_ns < ret->to_ns;
	}
	struct clock_range dated = *range;
	struct clock_time *anchor = dated.from.is_given ? &dated.from : &dated.to;
	struct tm last_day = date_in_zone(last_ns, zone_of_range(range));
	set_date(anchor, &last_day);
	*ret = span_of(dated, is_second_time);
	uint64_t anchor_ns = dated.from.is_given ? ret->from_ns : ret->to_ns - MIN(ret->to_ns, NS_PER_S);
	if (anchor_ns > last_ns) {
		anchor->day--;
		*ret = span_of(dated, is_second_time);
	}
	bool is_open = dated.from.is_given && ret->to_ns == UINT64_MAX;
	return ret->from_ns < ret->to_ns && (is_open ? ret->from_ns + NS_PER_S : ret->to_ns) > first_ns;
}

bool clock_range_meets(const struct clock_range *range, uint64_t first_ns, uint64_t last_ns, struct clock_span *ret)
{
	return meets(range, true, first_ns, last_ns, ret) || meets(range, false, first_ns, last_ns, ret);
}

// The date and the time, with the decimals that are not trailing zeros.
static size_t put_date(struct clock_text *out, const char *format, const struct tm *date, uint32_t ns)
{
	size_t size = strftime(out->text, sizeof(out->text), format, date);
	size += snprintf(out->text + size, sizeof(out->text) - size, ".%0*u", NS_DIGITS, ns);
	while (out->text[size - 1] == '0')
		size--;
	return size - (out->text[size - 1] == '.');
}

struct clock_text clock_text_iso(uint64_t unix_ns)
{
	struct tm date = date_in_zone(unix_ns, &(struct clock_time){ .has_zone = true });
	struct clock_text out;
	size_t size = put_date(&out, "%FT%T", &date, unix_ns % NS_PER_S);
	snprintf(out.text + size, sizeof(out.text) - size, "Z");
	return out;
}

struct clock_text clock_text_plain(uint64_t unix_ns, const struct clock_range *zone_of)
{
	const struct clock_time *zone = zone_of_range(zone_of);
	struct tm date = date_in_zone(unix_ns, zone);
	struct clock_text out;
	size_t size = put_date(&out, "%F %T", &date, unix_ns % NS_PER_S / NS_PER_MS * NS_PER_MS);
	int minutes = (zone->zone_s < 0 ? -zone->zone_s : zone->zone_s) / 60;
	if (minutes)
		snprintf(out.text + size, sizeof(out.text) - size, " %c%02d:%02d", zone->zone_s < 0 ? '-' : '+',
			 minutes / 60, minutes % 60);
	else
		snprintf(out.text + size, sizeof(out.text) - size, " %s", zone->has_zone ? "UTC" : date.tm_zone ?: "");
	return out;
}

const char *clock_text_after(const struct clock_text *first, const struct clock_text *second)
{
	size_t date_size = strcspn(first->text, " ") + 1;
	return second->text + (strncmp(first->text, second->text, date_size) == 0 ? date_size : 0);
}
