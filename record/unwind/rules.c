#include "record/unwind/rules.h"

#include "record/model/jit_code.h"

#define CACHE_BITS 15
#define PEEK_COUNT 256
#define INTERRUPTED_BIT (UINT64_C(1) << 63)

// The owner is a process and the version of its code, for an address; or a module, for an offset in an ELF file. The
// first spares every search; the second spares a new process the slow decoding of rules that others have used.
struct cache_entry {
	uint64_t owner, place;
	struct code_rule code;
};

struct rules {
	struct cache_entry cache[1 << CACHE_BITS];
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
	return xcalloc(1, sizeof(struct rules));
}

void rules_destroy(struct rules *rules)
{
	free(rules);
}

static struct cache_entry *cache_slot(struct rules *rules, uint64_t owner, uint64_t place)
{
	return &rules->cache[(place + (owner ^ owner >> 19) * 0x10001) * UINT64_C(0x9e3779b97f4a7c15) >>
			     (64 - CACHE_BITS)];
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
	uint64_t owner = query->span->module->serial, offset = query->address + span_to_offset(query->span);
	struct cache_entry *entry = cache_slot(query->rules, owner, offset);
	if (entry->owner != owner || entry->place != offset)
		*entry = (struct cache_entry){ owner, offset, { .rule = elf_unwind_find(elf, offset) } };
	return entry->code.rule;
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
	uint64_t owner = process->serial << 32 | process->space.version;
	uint64_t place = frame->ip ^ (frame->interrupted ? INTERRUPTED_BIT : 0);
	struct cache_entry *entry = cache_slot(rules, owner, place);
	bool current = time_ns >= process->space.changed_ns;
	if (entry->owner == owner && entry->place == place && current)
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
		*entry = (struct cache_entry){ owner, place, code };
	return code;
}
