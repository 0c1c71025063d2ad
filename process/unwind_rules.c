#include "process/unwind_rules.h"

#include "process/jit_code.h"
#include "unwind/r2r_rule.h"

#define ADDRESS_BITS 14
#define ROW_BITS 14
#define ROW_GRANULE_SHIFT 6
#define PEEK_COUNT 256
#define INTERRUPTED_BIT (UINT64_C(1) << 63)

// By process, version of its code and address, so that a hit needs no search. Two fit a cache line.
struct cached_address {
	uint64_t key;
	struct code_rule code;
};

// By ELF file and offset. Decoding is slow, and this serves all addresses of a row in all processes.
struct cached_row {
	uint64_t module_serial, offset;
	uint32_t size;
	struct unwind_rule rule;
};

struct rules {
	struct cached_address addresses[1 << ADDRESS_BITS];
	struct cached_row rows[1 << ROW_BITS];
	struct code_peek peeks[PEEK_COUNT];
};

struct query {
	struct rules *rules;
	struct process *process;
	uint64_t time_ns;
	const struct frame *frame;
	uint64_t address; // Within the instruction: for a return address, the call.
	const struct span *span;
	job_id job;
	bool lasting; // The answer may be cached.
};

struct rules *rules_create(void)
{
	return xcalloc_aligned(sizeof(struct rules));
}

void rules_warm(const struct rules *rules)
{
	prefetch_all(rules->addresses, sizeof(rules->addresses));
}

void rules_destroy(struct rules *rules)
{
	free(rules);
}

static struct code_point point_of(struct query *query)
{
	const struct frame *frame = query->frame;
	if (!frame->interrupted)
		return (struct code_point){ 0 };
	if (frame->capture->code && frame->ip == frame->capture->ip)
		return (struct code_point){ true, frame->capture->code, frame->capture->code_size };
	struct code_peek *peek = &query->rules->peeks[(frame->ip ^ frame->ip >> 8) % PEEK_COUNT];
	query->job = jit_code_peek(query->process, frame->ip, peek);
	size_t size = query->job ? 0 : peek->size;
	query->lasting &= size > 0;
	return (struct code_point){ true, size ? peek->bytes : NULL, size };
}

static struct unwind_rule elf_rule(struct query *query, struct elf_unwind *elf)
{
	uint64_t serial = query->span->module->serial, offset = query->address + span_to_offset(query->span);
	struct cached_row *row = &query->rules->rows[hash_pair(serial, offset >> ROW_GRANULE_SHIFT) >> (64 - ROW_BITS)];
	if (row->module_serial != serial || offset - row->offset >= row->size) {
		uint64_t size;
		struct unwind_rule rule = elf_unwind_find_row(elf, offset, &size);
		*row = (struct cached_row){ serial, offset, MIN(size, UINT32_MAX), rule };
	}
	return row->rule;
}

static struct unwind_rule file_rule(struct query *query)
{
	struct module_code code;
	query->job = process_find_code(query->process, query->span, &code);
	if (code.elf)
		return elf_rule(query, code.elf);
	query->lasting &= code.r2r != NULL;
	if (!code.r2r)
		return (struct unwind_rule){ 0 };
	struct code_point point = point_of(query);
	struct unwind_rule rule = r2r_rule(code.r2r, query->frame->ip + span_to_offset(query->span), &point);
	return rule.kind == RULE_NONE && point.interrupted ? managed_stub_rule(&point) : rule;
}

static struct unwind_rule jitted_rule(struct query *query)
{
	const struct jit_code *code =
		jit_code_find(query->process, query->span, query->address, query->time_ns, &query->job);
	query->lasting &= code && code->good_until_ns == UINT64_MAX;
	if (!code || code->kind == JIT_CODE_UNREADABLE)
		return (struct unwind_rule){ 0 };
	struct code_point point = point_of(query);
	if (code->method)
		return jit_method_rule(code->method, query->frame->ip, &point);
	return point.interrupted ? managed_stub_rule(&point) : (struct unwind_rule){ 0 };
}

static struct code_rule look_up(struct query *query)
{
	query->span = address_space_find(&query->process->space, query->address, query->time_ns);
	if (query->span && query->span->module)
		return (struct code_rule){ .rule = file_rule(query), .kind = CODE_FILE };
	if (query->span && query->process->is_dotnet)
		return (struct code_rule){ .rule = jitted_rule(query), .kind = CODE_GENERATED };
	query->lasting &= query->span != NULL;
	return (struct code_rule){ .kind = query->span ? CODE_GENERATED : CODE_NONE, .keeps_frame_pointer = true };
}

struct code_rule rules_find(struct rules *rules, struct process *process, uint64_t time_ns, const struct frame *frame,
			    job_id *job)
{
	uint64_t key = hash_pair(process_code_version(process), frame->ip ^ (frame->interrupted ? INTERRUPTED_BIT : 0));
	struct cached_address *entry = &rules->addresses[key >> (64 - ADDRESS_BITS)];
	bool current = time_ns >= process->space.changed_ns;
	if (current && entry->key == key)
		return entry->code;

	struct query query = { .rules = rules,
			       .process = process,
			       .time_ns = time_ns,
			       .frame = frame,
			       .address = frame->ip - !frame->interrupted,
			       .lasting = current };
	struct code_rule code = look_up(&query);
	*job = query.job;
	if (query.lasting && !query.job)
		*entry = (struct cached_address){ key, code };
	return code;
}
