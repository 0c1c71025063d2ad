#include "cli/values.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"

#define BLANKS " \t\r\n"
#define MB 1048576.0
#define MIN_SIZE 65536.0
#define MAX_SIZE 1e18
#define MAX_DURATION_S (3650 * 86400.0)

int refuse_option(struct error *err, const char *cause, const char *remedy)
{
	error_say(err, ERROR_INPUT, -EINVAL, "%s", cause);
	error_advise(err, "%s", remedy);
	return -EINVAL;
}

// Digits with at most one point: strtod alone would take signs, exponents, "inf" and hexadecimal.
static bool take_decimal(const char **text, double *ret)
{
	const char *start = *text + strspn(*text, BLANKS), *end = start + strspn(start, "0123456789");
	if (*end == '.')
		end += 1 + strspn(end + 1, "0123456789");
	CLEANUP(freep) char *digits = xstrndup(start, end - start);
	*ret = strtod(digits, NULL);
	*text = end + strspn(end, BLANKS);
	return strpbrk(digits, "0123456789");
}

static double unit_seconds(const char *unit, size_t length)
{
	static const struct {
		const char *names;
		double seconds;
	} units[] = { { " ns nsec ", 1e-9 },
		      { " us µs μs usec microsecond microseconds ", 1e-6 },
		      { " ms msec millisecond milliseconds ", 1e-3 },
		      { " s sec secs second seconds ", 1 },
		      { " m min mins minute minutes ", 60 },
		      { " h hr hrs hour hours ", 3600 },
		      { " d day days ", 86400 } };
	CLEANUP(freep) char *word = xasprintf(" %.*s ", (int)length, unit);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strcasestr(units[i].names, word))
			return units[i].seconds;
	return 0;
}

static bool parse_with_units(const char *text, double *ret)
{
	*ret = 0;
	for (bool first = true; first || *text; first = false) {
		double number;
		if (!take_decimal(&text, &number))
			return false;
		size_t length = strcspn(text, "0123456789." BLANKS);
		double unit = length ? unit_seconds(text, length) : first && !*text;
		if (unit == 0)
			return false;
		*ret += number * unit;
		text += length + strspn(text + length, BLANKS);
	}
	return true;
}

// Returns the number of parts, or 0. In .NET's own "d.hh:mm:ss" and "d.hh:mm" a point ends the days.
static int parse_clock(const char *text, double *ret)
{
	static const double scale[] = { 1, 60, 3600, 86400 };
	CLEANUP(freep) char *copy = xstrdup(text);
	char *point = strchr(copy, '.');
	bool has_days = point && point < strchr(copy, ':');
	if (has_days)
		*point = ':';
	double parts[ARRAY_SIZE(scale)] = { 0 };
	int count = 0;
	const char *rest = copy;
	do {
		if (count == ARRAY_SIZE(scale) || !take_decimal(&rest, &parts[count++]))
			return 0;
	} while (*rest == ':' && rest++);
	count = has_days ? (int)ARRAY_SIZE(scale) : count;
	*ret = 0;
	for (int i = 0; i < count; i++)
		*ret += parts[count - 1 - i] * scale[i];
	return *rest ? 0 : count;
}

int parse_duration(const char *option, const char *text, uint64_t *ret_ns, struct error *err)
{
	double seconds = 0;
	int parts = strchr(text, ':') ? parse_clock(text, &seconds) : parse_with_units(text, &seconds);
	if (parts == 2) {
		error_say(err, ERROR_INPUT, -EINVAL,
			  "%s '%s' is ambiguous: it may be minutes and seconds, or hours and minutes", option, text);
		error_advise(err, "Write %gs or %gm, or all of hh:mm:ss.", seconds, seconds);
		return -EINVAL;
	}
	if (!parts || seconds > MAX_DURATION_S) {
		error_say(err, ERROR_INPUT, -EINVAL, "%s '%s' is not a duration", option, text);
		error_advise(err, "Write it like 30s, 500ms, 5m, 1.5h or 00:01:30.");
		return -EINVAL;
	}
	*ret_ns = (uint64_t)(seconds * 1e9 + 0.5); // NOLINT(bugprone-incorrect-roundings): it is never negative.
	return 0;
}

// A number and a unit of size. `bare_unit` is that of a number without one, or 0 if it needs one.
static bool take_size(const char *text, double bare_unit, double *ret)
{
	static const char *const units[] = { " b byte bytes ", " k kb ki kib kilobyte kilobytes ",
					     " m mb mi mib megabyte megabytes ", " g gb gi gib gigabyte gigabytes ",
					     " t tb ti tib terabyte terabytes " };
	if (!take_decimal(&text, ret))
		return false;
	size_t length = strcspn(text, BLANKS);
	CLEANUP(freep) char *word = xasprintf(" %.*s ", (int)length, text);
	double unit = length ? 0 : bare_unit;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strcasestr(units[i], word))
			unit = UINT64_C(1) << 10 * i;
	*ret *= unit;
	return unit > 0 && !text[length + strspn(text + length, BLANKS)];
}

bool is_size(const char *text)
{
	double size;
	return take_size(text, 0, &size);
}

int parse_size(const char *option, const char *text, uint64_t *ret, struct error *err)
{
	double size;
	if (!take_size(text, 0, &size) || size < MIN_SIZE || size > MAX_SIZE) {
		error_say(err, ERROR_INPUT, -EINVAL, "%s '%s' is not a size of 64KB or more", option, text);
		error_advise(err, "Write it with its unit, like 500KB, 64MB or 2GB.");
		return -EINVAL;
	}
	*ret = size;
	return 0;
}

int parse_megabytes(const char *option, const char *text, unsigned max, unsigned *ret, struct error *err)
{
	double size;
	if (!take_size(text, MB, &size) || size < MB || size > max * MB) {
		error_say(err, ERROR_INPUT, -EINVAL, "%s cannot be '%s'", option, text);
		error_advise(err, "Give a size from 1MB to %uMB, like 64MB or 1.5GB. A bare number is in MB.", max);
		return -EINVAL;
	}
	*ret = size / MB;
	return 0;
}

int parse_number(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *ret, struct error *err)
{
	const char *start = text + strspn(text, BLANKS);
	start += *start == '+';
	char *end;
	errno = 0;
	uint64_t number = strtoull(start, &end, 10);
	if (!isdigit((unsigned char)*start) || errno || end[strspn(end, BLANKS)] || number < min || number > max) {
		error_say(err, ERROR_INPUT, -EINVAL, "%s cannot be '%s'", option, text);
		error_advise(err, "Give a whole number from %" PRIu64 " to %" PRIu64 ".", min, max);
		return -EINVAL;
	}
	*ret = number;
	return 0;
}

int parse_percent(const char *option, const char *text, double *ret, struct error *err)
{
	char *end;
	double percent = strtod(text, &end);
	if (end == text || end != text + strspn(text, "0123456789.") || (*end && strcmp(end, "%") != 0))
		return error_say(err, ERROR_INPUT, -EINVAL, "%s takes a percentage such as 5 or 0.5, but got '%s'",
				 option, text);
	*ret = percent;
	return 0;
}

int parse_choice(const char *option, const char *text, const char *const *choices, int *ret, struct error *err)
{
	const char *start = text + strspn(text, BLANKS);
	CLEANUP(freep) char *word = xstrdup(start);
	for (size_t length = strlen(word); length && strchr(BLANKS, word[length - 1]);)
		word[--length] = '\0';
	for (char *c; (c = strchr(word, '_'));)
		*c = '-';
	CLEANUP(buffer_free) struct buffer list = { 0 };
	for (int i = 0; choices[i]; i++) {
		if (strcasecmp(word, choices[i]) == 0) {
			*ret = i;
			return 0;
		}
		buffer_printf(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	}
	error_say(err, ERROR_INPUT, -EINVAL, "%s cannot be '%s'", option, text);
	error_advise(err, "Choose %s.", buffer_string(&list));
	return -EINVAL;
}

int parse_app_pattern(const char *text, struct app_code *code, struct error *err)
{
	if (!*text || strpbrk(text, ",/\\")) {
		error_say(err, ERROR_INPUT, -EINVAL, "--app takes the name of an assembly, but got '%s'", text);
		error_advise(err, "For example --app Shop --app 'Shop.*'.");
		return -EINVAL;
	}
	app_code_add(code, APP_PATTERNS, text);
	return 0;
}
