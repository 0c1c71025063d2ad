#include "analysis/result.h"

#include <string.h>

#include "base/alloc.h"

struct result_value result_sentence(const char *pattern, struct result_value *values, struct result_value **pointers,
				    size_t count)
{
	for (size_t i = 0; i < count; i++)
		pointers[i] = &values[i];
	return (struct result_value){ RESULT_SENTENCE, .text = pattern, .items = pointers, .item_count = count };
}

static struct result_value *value_copy(const char *key, const struct result_value *value)
{
	struct result_value *copy = xmalloc(sizeof(*copy));
	*copy = (struct result_value){ .type = value->type == RESULT_TEXT && !value->text ? RESULT_NULL : value->type,
				       .is_text_only = value->is_text_only,
				       .key = key ? xstrdup(key) : NULL,
				       .text = value->text ? xstrdup(value->text) : NULL,
				       .number = value->number,
				       .whole = value->whole };
	for (size_t i = 0; i < value->item_count; i++)
		result_put(copy, value->items[i]->key, *value->items[i]);
	return copy;
}

static void value_free(const struct result_value *value)
{
	for (size_t i = 0; i < value->item_count; i++) {
		value_free(value->items[i]);
		free(value->items[i]);
	}
	free((void *)value->items);
	free((void *)value->key);
	free((void *)value->text);
}

void result_free(struct result *result)
{
	for (size_t i = 0; i < result->block_count; i++) {
		struct result_block *block = &result->blocks[i];
		if (!block->columns) {
			value_free(block->value);
			free(block->value);
		}
		free(block->name);
		free(block->columns);
	}
	free(result->blocks);
	value_free(&result->root);
	value_free(&result->warnings);
	*result = RESULT_EMPTY;
}

struct result_value *result_put(struct result_value *parent, const char *key, struct result_value value)
{
	struct result_value **items =
		array_reserve((void *)parent->items, &parent->item_capacity, parent->item_count + 1, sizeof(void *));
	parent->items = items;
	return items[parent->item_count++] = value_copy(key, &value);
}

struct result_value *result_put_text_only(struct result_value *parent, const char *key, struct result_value value)
{
	value.is_text_only = true;
	return result_put(parent, key, value);
}

const struct result_value *result_get(const struct result_value *record, const char *key)
{
	for (size_t i = 0; i < record->item_count; i++)
		if (record->items[i]->key && strcmp(record->items[i]->key, key) == 0)
			return record->items[i];
	return NULL;
}

void result_rests_on(struct result *result, uint64_t count, const char *what, uint64_t enough)
{
	result->basis = (struct result_basis){ count, what, enough };
}

void result_warn(struct result *result, struct result_value warning)
{
	result_put(&result->warnings, NULL, warning);
}

void result_show_line(struct result *result, struct result_value line)
{
	result_show_fact(result, NULL, line);
}

void result_show_section(struct result *result, struct result_value title)
{
	result_show_line(result, VALUE_TEXT(""));
	result->blocks[result->block_count - 1].starts_section = true;
	result_show_line(result, title);
}

void result_show_fact(struct result *result, const char *name, struct result_value value)
{
	*ARRAY_PUSH(result->blocks, result->block_count, result->block_capacity) =
		(struct result_block){ .name = name ? xstrdup(name) : NULL, .value = value_copy(NULL, &value) };
}

void result_show_table(struct result *result, struct result_value *table, const struct result_column *columns,
		       size_t row_limit)
{
	size_t count = 0;
	while (columns[count].key)
		count++;
	*ARRAY_PUSH(result->blocks, result->block_count, result->block_capacity) = (struct result_block){
		.value = table, .columns = xmemdup(columns, (count + 1) * sizeof(*columns)), .row_limit = row_limit
	};
}
