#include "process/unwind_rules.h"

#include "base/text.h"
#include "process/jit_code.h"
#include "process/model.h"
#include "unwind/known_steps.h"
#include "unwind/python_trampoline.h"
#include "unwind/r2r_rule.h"

#define ADDRESS_BITS 14
#define PASSING_BITS 10
#define ROW_BITS 14
#define ROW_GRANULE_SHIFT 6
#define MAX_FILLED_GRANULES 16
#define WHOLE_ROW_BITS 8
#define PEEK_BITS 9
#define INTERRUPTED_BIT (UINT64_C(1) << 63)

// By process, version of its code and address, so that a hit needs no search. Two fit a cache line.
struct cached_address {
	uint64_t key;
	struct code_rule code;
};

// The same for stubs and dynamic methods, whose places the runtime may give to other code without a word.
struct passing_address {
	uint64_t key, good_until_ns;
	struct code_rule code;
};

// By ELF file and offset. Decoding is slow, and this serves all addresses of a row in all processes.
struct cached_row {
	uint64_t module_serial, offset;
	uint32_t size;
	struct unwind_rule rule;
};

struct cached_whole_row {
	uint64_t module_serial, offset;
	bool exists;
	struct cfi_row row;
};

struct rule_cache {
	struct cached_address addresses[1 << ADDRESS_BITS];
	struct passing_address passing[1 << PASSING_BITS];
	struct cached_row rows[1 << ROW_BITS];
	struct code_peek *peeks[1 << PEEK_BITS]; // Each is NULL until it is needed.
	struct cached_whole_row *whole_rows;	 // NULL until one is needed.
	struct known_steps *steps;
};

// The context of the unwinder's callback.
struct process_walk {
	struct rule_cache *cache;
	struct process *process;
	uint64_t time_ns;
	bool may_wait;
	job_id awaited;
};

struct rule_query {
	struct rule_cache *cache;
	struct process *process;
	uint64_t time_ns;
	const struct frame *frame;
	uint64_t address; // Within the instruction: for a return address, the call.
	const struct span *span;
	uint64_t written_ns; // For jitted code: a time by which it was in place.
	job_id job;
	bool is_cacheable;
	uint64_t good_until_ns;
};

struct rule_cache *rule_cache_create(void)
{
	struct rule_cache *cache = xcalloc_aligned(sizeof(*cache));
	cache->steps = known_steps_create();
	return cache;
}

void rule_cache_warm(const struct rule_cache *cache)
{
	known_steps_warm(cache->steps);
}

void rule_cache_destroy(struct rule_cache *cache)
{
	if (!cache)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(cache->peeks); i++)
		free(cache->peeks[i]);
	free(cache->whole_rows);
	free(cache->steps);
	free(cache);
}

// Empty while a job reads it, and if it cannot be read.
static struct cursor peek_code(struct rule_query *query, uint64_t address)
{
	struct code_peek **peek =
		&query->cache->peeks[hash_pair(query->process->serial, address / CODE_PEEK_SIZE) >> (64 - PEEK_BITS)];
	*peek = *peek ?: xcalloc(1, sizeof(**peek));
	struct cursor code = { 0 };
	query->job = jit_code_peek(query->process, address, MAX(query->written_ns, query->span->from_ns), *peek, &code);
	query->is_cacheable &= code.left > 0;
	return code;
}

static struct code_point point_of(struct rule_query *query)
{
	const struct frame *frame = query->frame;
	if (!frame->interrupted)
		return (struct code_point){ 0 };
	if (frame->capture->code && frame->ip == frame->capture->ip)
		return (struct code_point){ true, frame->capture->code, frame->capture->code_size };
	struct cursor code = peek_code(query, frame->ip);
	return (struct code_point){ true, code.left ? code.pos : NULL, code.left };
}

static struct cached_row *row_slot(struct rule_cache *cache, uint64_t module_serial, uint64_t offset)
{
	uint64_t first = hash_pair(module_serial, 0) >> (64 - ROW_BITS);
	return &cache->rows[(first + (offset >> ROW_GRANULE_SHIFT)) % ARRAY_SIZE(cache->rows)];
}

static struct unwind_rule elf_rule(struct rule_query *query, struct elf_unwind *elf)
{
	uint64_t serial = query->span->module->serial, offset = query->address + span_to_offset(query->span);
	if (query->frame->interrupted && elf_unwind_omits_epilogues(elf, offset)) {
		struct code_point point = point_of(query);
		struct unwind_rule rule = elf_unwind_find_epilogue(elf, offset, &point);
		if (rule.kind != RULE_NONE)
			return rule;
	}
	struct cached_row *row = row_slot(query->cache, serial, offset);
	if (row->module_serial != serial || offset - row->offset >= row->size) {
		uint64_t size;
		struct unwind_rule rule = elf_unwind_find_row(elf, offset, &size);
		*row = (struct cached_row){ serial, offset, MIN(size, UINT32_MAX), rule };
		for (uint64_t i = 1; i < MAX_FILLED_GRANULES && (i + 1) << ROW_GRANULE_SHIFT <= size; i++)
			*row_slot(query->cache, serial, offset + (i << ROW_GRANULE_SHIFT)) = *row;
	}
	return row->rule;
}

static struct unwind_rule file_rule(struct rule_query *query)
{
	struct module_code code;
	query->job = process_find_code(query->process, query->span, &code);
	if (code.elf)
		return elf_rule(query, code.elf);
	query->is_cacheable &= code.r2r != NULL;
	if (!code.r2r)
		return (struct unwind_rule){ 0 };
	struct code_point point = point_of(query);
	struct unwind_rule rule = r2r_rule(code.r2r, query->frame->ip + span_to_offset(query->span), &point);
	return rule.kind == RULE_NONE && point.interrupted ? managed_stub_rule(&point) : rule;
}

static struct unwind_rule jitted_rule(struct rule_query *query)
{
	query->job = unpacked_code_restore(query->process);
	if (query->job)
		return (struct unwind_rule){ 0 };
	const struct jit_code *code =
		jit_code_find(query->process, query->span, query->address, query->time_ns, &query->job);
	query->is_cacheable &= code != NULL;
	query->good_until_ns = code ? code->good_until_ns : 0;
	if (!code || code->kind == JIT_CODE_UNREADABLE)
		return (struct unwind_rule){ 0 };
	query->written_ns = code->read_ns;
	struct code_point point = point_of(query);
	if (code->method)
		return jit_method_rule(code->method, query->frame->ip, &point);
	return point.interrupted ? managed_stub_rule(&point) : (struct unwind_rule){ 0 };
}

static struct code_rule look_up(struct rule_query *query)
{
	if (mappings_is_probe_page(&query->process->mappings, query->frame->ip))
		return (struct code_rule){ .kind = CODE_PROBE };
	query->span = address_space_find(&query->process->mappings.space, query->address, query->time_ns);
	if (query->span && query->span->module) {
		struct unwind_rule rule = file_rule(query);
		if (rule.kind == RULE_FRAME_POINTER)
			return (struct code_rule){ .kind = CODE_FILE, .keeps_frame_pointer = true };
		return (struct code_rule){ .rule = rule, .kind = CODE_FILE };
	}
	if (query->span && query->process->runtime.is_dotnet)
		return (struct code_rule){ .rule = jitted_rule(query), .kind = CODE_GENERATED };
	query->is_cacheable &= query->span != NULL;
	struct code_rule code = { .kind = query->span ? CODE_GENERATED : CODE_NONE, .keeps_frame_pointer = true };
	if (query->span && query->process->runtime.is_python)
		code.rule = python_trampoline_rule(peek_code(query, query->span->start),
						   query->address - query->span->start);
	return code;
}

static struct code_rule describe_mapping(const struct process_walk *walk, uint64_t address)
{
	if (mappings_is_probe_page(&walk->process->mappings, address + 1))
		return (struct code_rule){ .kind = CODE_PROBE };
	const struct span *span = address_space_find(&walk->process->mappings.space, address, walk->time_ns);
	if (!span || !span->module)
		return (struct code_rule){ .kind = span ? CODE_GENERATED : CODE_NONE };
	const char *name = basename(span->module->path);
	return (struct code_rule){ .kind = CODE_FILE,
				   .is_libc = text_starts_with(name, "libc.") || text_starts_with(name, "libc-") ||
					      text_starts_with(name, "ld-musl-") };
}

static struct code_rule find_code(void *context, uint64_t address, const struct frame *frame)
{
	struct process_walk *walk = context;
	if (!frame)
		return describe_mapping(walk, address);
	struct process *process = walk->process;
	uint64_t key = hash_pair(process_code_version(process), frame->ip ^ (frame->interrupted ? INTERRUPTED_BIT : 0));
	struct cached_address *entry = &walk->cache->addresses[key >> (64 - ADDRESS_BITS)];
	bool current = walk->time_ns >= process->mappings.space.changed_ns;
	if (current && entry->key == key)
		return entry->code;

	uint64_t passing_key = hash_pair(process->jit_code.forgotten_count, key);
	struct passing_address *passing = &walk->cache->passing[passing_key >> (64 - PASSING_BITS)];
	if (current && passing->key == passing_key && walk->time_ns <= passing->good_until_ns)
		return passing->code;

	struct rule_query query = { .cache = walk->cache,
				    .process = process,
				    .time_ns = walk->time_ns,
				    .frame = frame,
				    .address = address,
				    .is_cacheable = current,
				    .good_until_ns = UINT64_MAX };
	struct code_rule code = look_up(&query);
	query.is_cacheable &= !query.job;
	code.is_lasting = query.is_cacheable && query.good_until_ns == UINT64_MAX;
	if (code.is_lasting)
		*entry = (struct cached_address){ key, code };
	else if (query.is_cacheable)
		*passing = (struct passing_address){ passing_key, query.good_until_ns, code };
	if (query.job && walk->may_wait && jobs_is_awaited(process->model->jobs, query.job, process->model->now_ns)) {
		walk->awaited = query.job;
		code.kind = CODE_NOT_YET;
	}
	return code;
}

static const struct cfi_row *find_row(void *context, uint64_t address)
{
	const struct process_walk *walk = context;
	const struct span *span = address_space_find(&walk->process->mappings.space, address, walk->time_ns);
	struct module_code code;
	if (!span || !span->module || !module_find_code(span->module, span->offset, &code) || !code.elf)
		return NULL;
	if (!walk->cache->whole_rows)
		walk->cache->whole_rows = xcalloc(1 << WHOLE_ROW_BITS, sizeof(*walk->cache->whole_rows));
	uint64_t serial = span->module->serial, offset = address + span_to_offset(span);
	struct cached_whole_row *entry = &walk->cache->whole_rows[hash_pair(serial, offset) >> (64 - WHOLE_ROW_BITS)];
	if (entry->module_serial != serial || entry->offset != offset) {
		entry->module_serial = serial;
		entry->offset = offset;
		entry->exists = elf_unwind_find_whole_row(code.elf, offset, &entry->row);
	}
	return entry->exists ? &entry->row : NULL;
}

job_id process_unwind(struct rule_cache *cache, struct process *process, uint64_t time_ns,
		      const struct capture *capture, bool may_wait, struct unwound *out)
{
	struct process_walk walk = { cache, process, time_ns, may_wait, 0 };
	bool is_current = time_ns >= process->mappings.space.changed_ns;
	struct code_source source = { find_code, find_row, &walk, is_current ? cache->steps : NULL,
				      process_code_version(process) };
	return unwind(capture, &source, out) ? 0 : walk.awaited;
}
