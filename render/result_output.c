#include "render/result_output.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "render/units.h"

#define FACT_NAME_WIDTH 24
#define MAX_SPARKLINE_WIDTH 100

// The bars start at zero, so that a flat series looks flat. Where points share a bar, the highest decides.
static void put_sparkline(struct buffer *out, const struct result_value *points)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const size_t bar_count = ARRAY_SIZE(bars);
	double peak = 0;
	for (size_t i = 0; i < points->item_count; i++)
		peak = MAX(peak, points->items[i]->real);
	size_t step = (points->item_count + MAX_SPARKLINE_WIDTH - 1) / MAX_SPARKLINE_WIDTH;
	for (size_t first = 0; first < points->item_count; first += step) {
		double highest = -1;
		for (size_t i = first; i < MIN(first + step, points->item_count); i++)
			if (points->items[i]->type == RESULT_REAL)
				highest = MAX(highest, MAX(points->items[i]->real, 0));
		size_t bar = highest > 0 ? (size_t)(highest / peak * (double)bar_count) : 0;
		buffer_text(out, highest < 0 ? " " : highest == 0 ? "." : bars[MIN(bar, bar_count - 1)]);
	}
}

void result_value_write_words(const struct result_value *value, struct buffer *out)
{
	const char *rest = value->text;
	switch (value->type) {
	case RESULT_NULL:
		buffer_text(out, "-");
		break;
	case RESULT_BOOL:
		buffer_text(out, value->number ? "yes" : "no");
		break;
	case RESULT_TEXT:
		buffer_text(out, value->text);
		break;
	case RESULT_INTEGER:
		buffer_printf(out, "%" PRId64, (int64_t)value->number);
		break;
	case RESULT_PID:
		buffer_printf(out, "%" PRIu64 "%s%s", value->number, value->text ? "@" : "", value->text ?: "");
		break;
	case RESULT_COUNT:
		buffer_text(out, format_count(value->number).text);
		break;
	case RESULT_BYTES:
		buffer_text(out, format_bytes(value->number).text);
		break;
	case RESULT_NANOSECONDS:
	case RESULT_TIME:
		buffer_text(out, format_duration(value->number).text);
		break;
	case RESULT_SHARE:
		buffer_text(out, format_percent(value->number, value->whole).text);
		break;
	case RESULT_REAL:
		buffer_text(out, format_real(value->real).text);
		break;
	case RESULT_SPARKLINE:
		put_sparkline(out, value);
		break;
	case RESULT_SENTENCE:
		for (size_t next = 0, count = 0; *rest;) {
			if (text_starts_with(rest, "{s}")) {
				buffer_text(out, count == 1 ? "" : "s");
				rest += strlen("{s}");
			} else if (text_starts_with(rest, "{}") && next < value->item_count) {
				const struct result_value *item = value->items[next++];
				count = item->type == RESULT_COUNT ? item->number : count;
				result_value_write_words(item, out);
				rest += strlen("{}");
			} else {
				buffer_u8(out, *rest++);
			}
		}
		break;
	case RESULT_RECORD:
	case RESULT_LIST:
		for (size_t i = 0; i < value->item_count; i++) {
			buffer_text(out, i ? ", " : "");
			result_value_write_words(value->items[i], out);
		}
		break;
	}
}

// Empties `line`.
static void end_line(struct buffer *out, struct buffer *line)
{
	text_put_printable(out, buffer_string(line));
	buffer_u8(out, '\n');
	line->size = 0;
}

static void put_headings(struct buffer *out, struct buffer *line, const struct result_column *columns)
{
	int right_edge = -1;
	for (const struct result_column *column = columns; column->key; column++) {
		right_edge += 1 + column->width;
		if (column->heading && column->width)
			buffer_printf(line, "%*s", MAX(right_edge - (int)line->size, 0), column->heading);
		else if (column->heading)
			buffer_printf(line, "%*s%s", column == columns ? 0 : MAX(right_edge + 1 - (int)line->size, 2),
				      "", column->heading);
	}
	if (!line->size)
		return;
	buffer_text(out, out->size ? "\n" : "");
	end_line(out, line);
}

static void widen_for_hosts(const struct result_block *block, size_t shown, struct buffer *cell)
{
	for (struct result_column *column = block->columns; column->key; column++) {
		for (size_t i = 0; column->width && i < shown; i++) {
			const struct result_value *value = result_get(block->value->items[i], column->key);
			if (!value || value->type != RESULT_PID || !value->text)
				continue;
			cell->size = 0;
			result_value_write_words(value, cell);
			column->width = MAX(column->width, (int)cell->size + 1);
		}
	}
}

static void put_table(struct buffer *out, struct buffer *line, const struct result_block *block)
{
	const struct result_value *table = block->value;
	if (!table->item_count)
		return;
	CLEANUP(buffer_free) struct buffer cell = { 0 };
	size_t shown = MIN(table->item_count, block->row_limit);
	widen_for_hosts(block, shown, &cell);
	put_headings(out, line, block->columns);
	for (size_t i = 0; i < shown; i++) {
		for (const struct result_column *column = block->columns; column->key; column++) {
			const struct result_value *value = result_get(table->items[i], column->key);
			const char *separator = column->width ? " " : "  ";
			cell.size = 0;
			if (value)
				result_value_write_words(value, &cell);
			buffer_printf(line, "%s%*s", column == block->columns ? "" : separator, column->width,
				      buffer_string(&cell));
		}
		end_line(out, line);
	}
	uint64_t more = table->item_count - shown + table->number;
	if (more)
		buffer_printf(out, "  ... and %s more\n", format_count(more).text);
}

static void put_scope_and_warnings(struct buffer *out, struct buffer *line, const struct result *result)
{
	if (result->scope_line) {
		result_value_write_words(result->scope_line, line);
		end_line(out, line);
	}
	for (size_t i = 0; i < result->warnings.item_count; i++) {
		result_value_write_words(result->warnings.items[i], line);
		end_line(out, line);
	}
}

void result_write_text(const struct result *result, struct buffer *out)
{
	CLEANUP(buffer_free) struct buffer line = { 0 };
	bool has_warned = false;
	for (size_t i = 0; i <= result->block_count; i++) {
		const struct result_block *block = i < result->block_count ? &result->blocks[i] : NULL;
		if ((!block || block->columns || block->starts_section) && !has_warned) {
			put_scope_and_warnings(out, &line, result);
			has_warned = true;
		}
		if (block && block->columns) {
			put_table(out, &line, block);
		} else if (block) {
			if (block->name)
				buffer_printf(&line, "%-*s ", FACT_NAME_WIDTH, block->name);
			result_value_write_words(block->value, &line);
			end_line(out, &line);
		}
	}
}

static void put_json(struct json *json, const struct result_value *value, bool is_whole);

static void put_json_items(struct json *json, const struct result_value *parent, bool is_whole)
{
	for (size_t i = 0; i < parent->item_count; i++)
		if (is_whole || !parent->items[i]->is_text_only)
			put_json(json, parent->items[i], is_whole);
}

static void put_json(struct json *json, const struct result_value *value, bool is_whole)
{
	CLEANUP(buffer_free) struct buffer words = { 0 };
	switch (value->type) {
	case RESULT_NULL:
		json_null(json, value->key);
		break;
	case RESULT_BOOL:
		json_bool(json, value->key, value->number);
		break;
	case RESULT_TEXT:
	case RESULT_SENTENCE:
		result_value_write_words(value, &words);
		json_string(json, value->key, buffer_string(&words));
		break;
	case RESULT_INTEGER:
		json_signed(json, value->key, value->number);
		break;
	case RESULT_PID:
		json_unsigned(json, value->key, value->number);
		if (value->text && value->key)
			json_string(json, "host", value->text);
		break;
	case RESULT_COUNT:
	case RESULT_BYTES:
	case RESULT_NANOSECONDS:
		json_unsigned(json, value->key, value->number);
		break;
	case RESULT_TIME:
		json_scaled(json, value->key, value->number, MS_DECIMALS);
		break;
	case RESULT_SHARE:
		json_real(json, value->key, value->whole ? (double)value->number / value->whole : 0);
		break;
	case RESULT_REAL:
		json_real(json, value->key, value->real);
		break;
	case RESULT_RECORD:
		json_begin_object(json, value->key);
		put_json_items(json, value, is_whole);
		json_end_object(json);
		break;
	case RESULT_LIST:
	case RESULT_SPARKLINE:
		json_begin_array(json, value->key);
		put_json_items(json, value, is_whole);
		json_end_array(json);
		break;
	}
}

void result_value_write_whole(const struct result_value *record, struct json *json, const char *key)
{
	json_begin_object(json, key);
	put_json_items(json, record, true);
	json_end_object(json);
}

void result_write_json(const struct result *result, struct buffer *out)
{
	struct json json = { .out = out };
	json_begin_object(&json, NULL);
	json_unsigned(&json, "schemaVersion", RESULT_SCHEMA_VERSION);
	put_json_items(&json, &result->root, false);
	json_begin_array(&json, "warnings");
	if (result->damage)
		json_string(&json, NULL, result->damage);
	put_json_items(&json, &result->warnings, false);
	json_end_array(&json);
	json_end_object(&json);
	buffer_u8(out, '\n');
}
