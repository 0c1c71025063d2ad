#include "render/units.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/macros.h"

struct short_text format_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct short_text grouped = { "" };
	for (int i = 0, out = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			grouped.text[out++] = ',';
		grouped.text[out++] = digits[i];
	}
	return grouped;
}

struct short_text format_real(double value)
{
	if (value >= 999.5 && value < 1e18)
		return format_count((uint64_t)(value + 0.5));
	struct short_text text;
	snprintf(text.text, sizeof(text.text), value > 0 && value < 0.1 ? "%.2g" : "%.3g", value);
	return text;
}

struct short_text format_bytes(uint64_t bytes)
{
	static const char *const units[] = { "KB", "MB", "GB", "TB" };
	double size = bytes / 1024.0;
	size_t unit = 0;
	for (; size >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		size /= 1024;
	struct short_text text;
	snprintf(text.text, sizeof(text.text), "%.1f %s", size, units[unit]);
	return text;
}

struct short_text format_percent(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100.0 * part / whole : 0;
	if (part && part < whole)
		percent = MIN(MAX(percent, 0.1), 99.9);
	struct short_text text;
	snprintf(text.text, sizeof(text.text), "%.1f %%", percent);
	return text;
}

struct short_text format_duration(uint64_t ns)
{
	struct short_text text;
	if (ns >= 1000000000)
		snprintf(text.text, sizeof(text.text), "%.2f s", ns / 1e9);
	else if (ns >= 1000000)
		snprintf(text.text, sizeof(text.text), "%.1f ms", ns / 1e6);
	else
		snprintf(text.text, sizeof(text.text), "%.0f us", ns / 1e3);
	return text;
}
