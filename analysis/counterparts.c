#include "analysis/counterparts.h"

#include <ctype.h>

#include "base/text.h"
#include "events/csharp_name.h"
#include "trace/functions.h"

// A lambda with fewer samples may well be missing from the other trace by chance.
#define LEAST_TELLING_SAMPLES 10

// A function of one trace. Those with one name are a family.
struct family_member {
	const struct trace_frame *frame;
	unsigned side;
	uint64_t samples;
	char *name;
	char *variant; // Its parameters, or else the compiler's number.
	bool is_numbered;
	const char *module_key, *variant_key; // What tells it apart in its family; "" for nothing.
};

void counterparts_free(struct counterparts *counterparts)
{
	free(counterparts->items);
	for (int side = 0; side < SIDES; side++)
		free(counterparts->numbers[side]);
}

// Leaves out the numbers that compilers put after these words.
static void put_without_numbers(struct buffer *out, const char *name)
{
	static const char *const words[] = {
		"d__", "b__", "DisplayClass", "lambda_method", "Runnable_", "AnonymousType", "@", "#", "$_"
	};
	while (*name) {
		size_t length = 0;
		for (size_t i = 0; i < ARRAY_SIZE(words) && !length; i++)
			length = text_starts_with(name, words[i]) ? strlen(words[i]) : 0;
		buffer_put(out, name, length ?: 1);
		name += length ?: 1;
		if (length && isdigit((unsigned char)*name))
			name += strspn(name, "0123456789_-");
	}
}

// A compiler's copy of a function, such as "parse.isra.0", is that function.
static size_t length_without_clone(const char *name)
{
	static const char *const marks[] = { " [clone ", ".isra.", ".constprop.", ".part.",
					     ".cold",	 ".llvm.", ".lto_priv." };
	size_t length = strlen(name);
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const char *mark = strstr(name, marks[i]);
		if (mark && (size_t)(mark - name) < length)
			length = mark - name;
	}
	return length;
}

static void describe(struct family_member *member, struct csharp_name *parsed)
{
	const struct trace_frame *frame = member->frame;
	struct buffer name = { 0 }, variant = { 0 };
	buffer_printf(&name, "%d", frame->kind);
	if (!frame->named) {
		const char *version = strstr(frame->module, ".so.");
		buffer_printf(&name, "?%.*s",
			      (int)(version ? (size_t)(version - frame->module) : strlen(frame->module)),
			      frame->module);
	} else if (frame->kind == FRAME_MANAGED && csharp_name_parse(parsed, frame->function, frame->type_size)) {
		put_without_numbers(&name, buffer_string(&parsed->qualified));
		buffer_text(&name, title_own_end(frame->title));
		member->is_numbered = parsed->number.size || parsed->is_expression;
		if (member->is_numbered)
			buffer_text(&variant, buffer_string(&parsed->number));
		else
			put_without_numbers(&variant, buffer_string(&parsed->qualified_parameters));
	} else {
		CLEANUP(freep) char *own = xstrndup(frame->function, length_without_clone(frame->function));
		put_without_numbers(&name, own);
	}
	member->name = buffer_string(&name);
	member->variant = buffer_string(&variant);
}

static int compare_members(const void *left, const void *right)
{
	const struct family_member *a = left, *b = right;
	return strcmp(a->name, b->name) ?: strcmp(a->module_key, b->module_key) ?: strcmp(a->variant_key, b->variant_key) ?:
	       (int)a->side - (int)b->side ?: (a->samples > b->samples) - (a->samples < b->samples) ?:
	       strcmp(a->frame->text, b->frame->text);
}

static int compare_variants(const void *left, const void *right)
{
	const struct family_member *a = left, *b = right;
	return strcmp(a->variant, b->variant) ?: (int)a->side - (int)b->side;
}

// The numbers mean the same on both sides if each function that matters has its number and its line on both.
static bool numbers_hold(struct family_member *family, size_t count)
{
	qsort(family, count, sizeof(*family), compare_variants);
	bool has_twins = false;
	for (size_t i = 0; i < count; i++) {
		if (i + 1 < count && family[i].side != family[i + 1].side &&
		    strcmp(family[i].variant, family[i + 1].variant) == 0) {
			if (!family[i].frame->first_line ||
			    family[i].frame->first_line != family[i + 1].frame->first_line)
				return false;
			has_twins = true;
			i++;
		} else if (family[i].samples >= LEAST_TELLING_SAMPLES) {
			return false;
		}
	}
	return has_twins;
}

static void divide_family(struct family_member *family, size_t count)
{
	const char *modules[SIDES] = { 0 };
	bool by_module = false, is_numbered = false;
	for (struct family_member *member = family; member < family + count; member++) {
		by_module |= modules[member->side] && strcmp(modules[member->side], member->frame->module) != 0;
		modules[member->side] = member->frame->module;
		is_numbered |= member->is_numbered;
	}
	bool by_variant = !is_numbered || numbers_hold(family, count);
	for (struct family_member *member = family; member < family + count; member++) {
		member->module_key = by_module ? member->frame->module : "";
		member->variant_key = by_variant ? member->variant : "";
	}
	qsort(family, count, sizeof(*family), compare_members);
}

static void add_family(struct counterparts *found, const struct family_member *family, size_t count)
{
	for (const struct family_member *member = family; member < family + count; member++) {
		bool continues = member > family && strcmp(member->module_key, member[-1].module_key) == 0 &&
				 strcmp(member->variant_key, member[-1].variant_key) == 0;
		if (!continues)
			*ARRAY_PUSH(found->items, found->count, found->capacity) = (struct counterpart){ 0 };
		struct counterpart *item = &found->items[found->count - 1];
		item->frame = member->frame;
		item->is_merged |= !member->frame->named || (continues && member->side == member[-1].side);
		found->numbers[member->side][member->frame->index] = found->count - 1;
	}
}

static void match_by_names(struct counterparts *found, const struct trace *const traces[SIDES],
			   uint64_t *const samples[SIDES])
{
	CLEANUP(csharp_name_free) struct csharp_name parsed = { 0 };
	CLEANUP(freep) struct family_member *members = NULL;
	size_t count = 0, capacity = 0;
	for (unsigned side = 0; side < SIDES; side++) {
		for (size_t i = 0; i < trace_frame_count(traces[side]); i++) {
			if (!samples[side][i])
				continue;
			struct family_member *member = ARRAY_PUSH(members, count, capacity);
			*member = (struct family_member){ trace_frame_at(traces[side], i), side, samples[side][i],
							  .module_key = "", .variant_key = "" };
			describe(member, &parsed);
		}
	}
	if (count)
		qsort(members, count, sizeof(*members), compare_members);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && strcmp(members[end].name, members[first].name) == 0;)
			end++;
		divide_family(members + first, end - first);
		add_family(found, members + first, end - first);
	}
	for (size_t i = 0; i < count; i++) {
		free(members[i].name);
		free(members[i].variant);
	}
}

struct counterparts counterparts_find(const struct trace *const traces[SIDES], uint64_t *const samples[SIDES])
{
	struct counterparts found = { 0 };
	for (int side = 0; side < SIDES; side++) {
		found.frame_counts[side] = trace_frame_count(traces[side]);
		size_t size = (found.frame_counts[side] + 1) * sizeof(uint32_t);
		found.numbers[side] = memset(xmalloc(size), 0xff, size);
	}
	if (traces[0] != traces[1]) {
		match_by_names(&found, traces, samples);
		return found;
	}
	for (size_t i = 0; i < trace_frame_count(traces[0]); i++) {
		if (!samples[0][i] && !samples[1][i])
			continue;
		found.numbers[0][i] = found.numbers[1][i] = found.count;
		*ARRAY_PUSH(found.items, found.count, found.capacity) =
			(struct counterpart){ .frame = trace_frame_at(traces[0], i) };
	}
	return found;
}

const struct counterpart *counterpart_of(const struct counterparts *counterparts, int side,
					 const struct trace_frame *function)
{
	if (function->index >= counterparts->frame_counts[side])
		return NULL;
	uint32_t number = counterparts->numbers[side][function->index];
	return number < counterparts->count ? &counterparts->items[number] : NULL;
}

void counterpart_put_title(struct buffer *out, const struct counterpart *counterpart)
{
	const struct trace_frame *frame = counterpart->frame;
	if (!counterpart->is_merged)
		buffer_text(out, trace_frame_title(frame));
	else if (!frame->named)
		buffer_printf(out, "unnamed code in %s", strcmp(frame->module, "?") == 0 ? "no module" : frame->module);
	else
		buffer_printf(out, "%s!%s (all of that name)", frame->module, frame->short_name);
}
