#include "record/pipeline/namer.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/text.h"
#include "process/model.h"
#include "process/perf_map_follower.h"
#include "symbolize/demangle.h"

#define CACHE_BITS 14
#define MAX_NAME_SIZE 8192

DEFINE_CLEANUP(struct stack, stack_unref)

struct cache_entry {
	uint64_t key;	       // Of the process's code and the address.
	struct symbol *symbol; // A counted reference.
};

struct namer {
	struct jobs *jobs;
	struct stack_cache *stacks;
	struct gaps *gaps;
	uint64_t late_count; // Of lookups that could not wait for a job.
	struct told_count told_late;
	struct cache_entry cache[1 << CACHE_BITS];
	struct symbol *symbols[STACK_MAX_FRAMES];
};

struct lookup {
	struct namer *namer;
	struct process *process;
	uint64_t time_ns, address;
	bool may_wait;
	bool lasting; // The answer may be cached.
};

struct namer *namer_create(struct jobs *jobs, struct stack_cache *stacks, struct gaps *gaps)
{
	struct namer *namer = xcalloc(1, sizeof(*namer));
	namer->jobs = jobs;
	namer->stacks = stacks;
	namer->gaps = gaps;
	return namer;
}

void namer_drop_stale(struct namer *namer)
{
	for (size_t i = 0; i < ARRAY_SIZE(namer->cache); i++)
		if (namer->cache[i].symbol && namer->cache[i].symbol->stale)
			symbol_unref(TAKE(namer->cache[i].symbol));
	stack_cache_drop_stale(namer->stacks);
}

void namer_add_gaps(struct namer *namer, uint64_t until_ns)
{
	gaps_add_growth(namer->gaps, GAP_SYMBOLS_LATE, &namer->told_late, namer->late_count, until_ns);
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(namer->cache); i++)
		symbol_unref(namer->cache[i].symbol);
	free(namer);
}

static bool must_wait(struct lookup *lookup, job_id job)
{
	if (!job)
		return false;
	if (lookup->may_wait && jobs_is_awaited(lookup->namer->jobs, job, lookup->process->model->now_ns))
		return true;
	lookup->lasting = false;
	struct told_count *told = &lookup->namer->told_late;
	told->from_ns = MIN(told->from_ns, lookup->time_ns); // Events are named some time after they happened.
	lookup->namer->late_count++;
	return false;
}

// Takes over the symbol, and returns it borrowed.
static struct symbol *keep(struct lookup *lookup, uint64_t key, struct symbol *symbol)
{
	map_put(&lookup->process->names.symbols, key, symbol);
	return symbol;
}

static struct symbol *kept(const struct lookup *lookup, uint64_t key)
{
	return map_get(&lookup->process->names.symbols, key);
}

static struct region *add_region(struct lookup *lookup, uint64_t key, struct range range, const char *path)
{
	struct code_names *names = &lookup->process->names;
	struct region *region = region_create(range, path);
	region_unref(map_put(&names->regions, key, region));
	return region;
}

// The symbol for a function of a region; with a NULL name, the one that stands for all its unnamed code.
static struct symbol *region_symbol(struct lookup *lookup, struct region *region, struct range range, const char *name)
{
	// The symbols under these keys keep their region alive, so no other can have its address.
	uint64_t key = hash_pair((uintptr_t)region, name ? range.start : 1);
	struct symbol *symbol = kept(lookup, key);
	if (symbol)
		return symbol;
	CLEANUP(freep) char *cut = name && strlen(name) > MAX_NAME_SIZE ? xstrndup(name, MAX_NAME_SIZE) : NULL;
	range = (struct range){ MAX(range.start, region->range.start), MIN(range.end, region->range.end) };
	return keep(lookup, key, symbol_create(range, cut ?: name, region));
}

static struct symbol *kernel_symbol(struct lookup *lookup)
{
	struct symtab_entry entry;
	if (must_wait(lookup,
		      kernel_code_find(&lookup->process->model->kernel, lookup->address, lookup->time_ns, &entry)))
		return NULL;
	struct region *region =
		map_get(&lookup->process->names.regions, 0) ?: add_region(lookup, 0, KERNEL_RANGE, KERNEL_MODULE);
	struct range range = { entry.start, entry.end };
	if (entry.name && strcmp(entry.module, KERNEL_MODULE) == 0) {
		CLEANUP(freep) char *from_rust = text_starts_with(entry.name, "_R") ? demangle(entry.name) : NULL;
		return region_symbol(lookup, region, range, from_rust ?: entry.name);
	}
	lookup->lasting &= !lookup->process->model->kernel.has_names;
	if (!entry.name)
		return region_symbol(lookup, region, KERNEL_RANGE, NULL);
	uint64_t key = XXH3_64bits_withSeed(entry.name, strlen(entry.name), entry.start);
	return kept(lookup, key) ?: keep(lookup, key, symbol_create_alone(range, entry.name, entry.module));
}

static struct region *file_region(struct lookup *lookup, const struct span *span, const struct elf_unwind *elf)
{
	uint64_t key = hash_pair(span->module->serial, span_to_offset(span));
	struct region *region = map_get(&lookup->process->names.regions, key);
	if (region && region->range.start <= lookup->address && lookup->address < region->range.end)
		return region;
	region = add_region(lookup, key, (struct range){ span->start, span->end }, span->module->path);
	region->file_offset = span->offset;
	region->names_failed = span->module->names_failed;
	if (elf && *span->module->identity->build_id) {
		region->build_id = xstrdup(span->module->identity->build_id);
		region->segment = *elf_identity_mapped_segment(span->module->identity, span->offset);
	}
	return region;
}

static bool find_name(const struct module *module, uint64_t offset, struct symtab_entry *ret)
{
	return (module->names && symtab_find(module->names, offset, ret)) ||
	       (module->clr_names && symtab_find(module->clr_names, offset, ret));
}

// Code that no symbol covers is told apart by the functions of the unwind table.
static struct symbol *unnamed_symbol(struct lookup *lookup, const struct span *span, const struct elf_unwind *elf,
				     struct region *region)
{
	uint64_t to_offset = span_to_offset(span), start, end;
	struct symtab_entry named;
	// Where a symbol covers only the start of an entry, the rest is no function.
	if (!elf || !elf_unwind_find_function(elf, lookup->address + to_offset, &start, &end) ||
	    start - to_offset < region->range.start || find_name(span->module, start, &named))
		return region_symbol(lookup, region, region->range, NULL);
	struct range range = { start - to_offset, MIN(end - to_offset, region->range.end) };
	uint64_t key = hash_pair((uintptr_t)region, ~range.start);
	struct symbol *symbol = kept(lookup, key) ?: keep(lookup, key, symbol_create(range, NULL, region));
	symbol->is_unnamed_function = true;
	return symbol;
}

static struct symbol *elf_symbol(struct lookup *lookup, const struct span *span, const struct elf_unwind *elf)
{
	if (must_wait(lookup, process_await_names(lookup->process, span)))
		return NULL;
	struct region *region = file_region(lookup, span, elf);
	uint64_t to_offset = span_to_offset(span);
	struct symtab_entry entry;
	if (!elf || !find_name(span->module, lookup->address + to_offset, &entry))
		return unnamed_symbol(lookup, span, elf, region);
	return region_symbol(lookup, region, (struct range){ entry.start - to_offset, entry.end - to_offset },
			     module_readable_name(span->module, entry.name));
}

static struct symbol *precompiled_symbol(struct lookup *lookup, const struct span *span, const struct r2r_image *image,
					 const struct r2r_names *r2r_names)
{
	uint64_t to_offset = span_to_offset(span), start, end;
	bool in_method = r2r_find_method(r2r_names, lookup->address + to_offset, &start, &end);
	struct range range = in_method ? (struct range){ start - to_offset, end - to_offset }
				       : (struct range){ lookup->address, lookup->address + 1 };
	uint64_t key = hash_pair(hash_pair(span->module->serial, to_offset), range.start);
	struct symbol *symbol = kept(lookup, key);
	if (symbol)
		return symbol;

	CLEANUP(method_name_free) struct method_name name = { 0 };
	const struct r2r_module *module = in_method ? r2r_name_method(r2r_names, start, &name) : NULL;
	if (!module)
		return keep(lookup, key, symbol_create_alone(range, NULL, span->module->path));
	struct assembly *assembly = code_names_assembly_named(&lookup->process->names, name.assembly, module->path);
	symbol = symbol_create_method(range, assembly, name.type, name.name, name.signature);
	symbol->token = name.token;
	source_lines_see_precompiled(symbol, image, module->pdb, start);
	return keep(lookup, key, symbol);
}

static struct symbol *file_symbol(struct lookup *lookup, const struct span *span)
{
	struct module_code code;
	if (must_wait(lookup, process_find_code(lookup->process, span, &code)))
		return NULL;
	return code.r2r_names ? precompiled_symbol(lookup, span, code.r2r, code.r2r_names)
			      : elf_symbol(lookup, span, code.elf);
}

// The stub that unwinding found at the address, or NULL. What the runtime has said of its code counts for more.
static struct symbol *stub_symbol(struct process *process, uint64_t address)
{
	const struct jit_code *code = ranges_find(&process->jit_code.ranges, address, address + 1);
	if (!code || !code->stub_name)
		return NULL;
	const struct symbol *known = ranges_find(&process->names.generated, code->range.start, code->range.end);
	if (known && known->name)
		return NULL;
	struct symbol *symbol = symbol_create_alone(code->range, code->stub_name, REGION_GENERATED);
	return code_names_add_generated(&process->names, symbol) ? symbol : NULL;
}

// An address that nothing names stands as a symbol of one byte, until a name displaces it.
static struct symbol *generated_symbol(struct lookup *lookup, bool mapped)
{
	struct process *process = lookup->process;
	if (lookup->may_wait && process_runtime_names_are_coming(&process->runtime, process->model->now_ns))
		return NULL;
	bool is_settled = code_names_settle(&process->names, lookup->time_ns);
	struct range byte = { lookup->address, lookup->address + 1 };
	struct symbol *symbol = ranges_find(&process->names.generated, byte.start, byte.end);
	if (symbol && symbol->name)
		return symbol;
	lookup->lasting &= is_settled;
	if (mapped && must_wait(lookup, perf_map_follow(process, lookup->time_ns)))
		return NULL;
	lookup->lasting &= mapped;
	symbol = stub_symbol(process, lookup->address) ?: ranges_find(&process->names.generated, byte.start, byte.end);
	if (symbol)
		return symbol;
	symbol = symbol_create_alone(byte, NULL, mapped ? REGION_GENERATED : REGION_UNKNOWN);
	code_names_add_generated(&process->names, symbol);
	return symbol;
}

static struct symbol *marker_symbol(struct lookup *lookup)
{
	uint64_t address = lookup->address;
	return kept(lookup, address)
		       ?: keep(lookup, address,
			       symbol_create_alone((struct range){ address, address + MARKER_SIZE }, "[truncated]",
						   MARKER_MODULE));
}

// Borrowed; NULL to wait.
static struct symbol *find_symbol(struct lookup *lookup)
{
	if (address_is_kernel(lookup->address))
		return kernel_symbol(lookup);
	if (address_is_marker(lookup->address))
		return marker_symbol(lookup);
	if (must_wait(lookup, lookup->process->scan.job))
		return NULL;
	const struct span *span =
		address_space_find(&lookup->process->mappings.space, lookup->address, lookup->time_ns);
	if (span && !span->module && must_wait(lookup, unpacked_code_restore(lookup->process)))
		return NULL;
	return span && span->module ? file_symbol(lookup, span) : generated_symbol(lookup, span);
}

// Looks up the stack's own frames, into namer->symbols. False to wait. *lasting says whether the answers may be kept.
static bool find_symbols(struct namer *namer, const struct event *event, const struct stack *stack, bool may_wait,
			 bool *lasting)
{
	struct process *process = event->thread->process;
	uint64_t owner = process_code_version(process);
	bool current = event->time_ns >= process->mappings.space.changed_ns;
	for (size_t i = 0; i < stack->own_count; i++) {
		uint64_t address = stack->frames[i].address, key = hash_pair(owner, address);
		struct cache_entry *entry = &namer->cache[key >> (64 - CACHE_BITS)];
		if (current && entry->key == key && entry->symbol && !entry->symbol->stale) {
			namer->symbols[i] = entry->symbol;
			continue;
		}
		struct lookup lookup = { namer, process, event->time_ns, address, may_wait, current };
		struct symbol *symbol = namer->symbols[i] = find_symbol(&lookup);
		if (!symbol ||
		    (source_lines_are_due(symbol) && must_wait(&lookup, source_lines_complete(process, symbol))))
			return false;
		symbol->in_stacks = true;
		*lasting &= lookup.lasting;
		if (lookup.lasting) {
			symbol_unref(entry->symbol);
			*entry = (struct cache_entry){ key, symbol_ref(symbol) };
		}
	}
	return true;
}

static const struct cache_entry *leaf_entry(const struct namer *namer, const struct event *event)
{
	uint64_t key = hash_pair(process_code_version(event->thread->process), event->stack->frames[0].address);
	return &namer->cache[key >> (64 - CACHE_BITS)];
}

void namer_prepare(const struct namer *namer, const struct event *soon, const struct event *next)
{
	if (soon && soon->stack) {
		stack_prefetch(soon->stack->callers);
		__builtin_prefetch(leaf_entry(namer, soon));
	}
	if (next && next->stack) {
		const struct symbol *symbol =
			next->stack->named ? next->stack->frames[0].symbol : leaf_entry(namer, next)->symbol;
		if (symbol)
			prefetch_all(symbol, offsetof(struct symbol, type) + CACHE_LINE_SIZE / 2);
	}
}

// The callers first. *lasting says whether the names may be kept for later events.
static bool name_stack(struct namer *namer, const struct event *event, struct stack **stack, uint64_t version,
		       bool may_wait, bool *lasting)
{
	if (!*stack || (version && (*stack)->named && (*stack)->names_version == version))
		return true;
	CLEANUP(stack_unrefp) struct stack *callers = stack_ref((*stack)->callers);
	if (!name_stack(namer, event, &callers, version, may_wait, lasting) ||
	    !find_symbols(namer, event, *stack, may_wait, lasting))
		return false;
	stack_cache_name(namer->stacks, stack, namer->symbols, callers);
	(*stack)->names_version = *lasting ? version : 0;
	return true;
}

bool namer_name(struct namer *namer, struct event *event, bool may_wait)
{
	struct process *process = event->thread->process;
	bool lasting = event->time_ns >= process->mappings.space.changed_ns;
	uint64_t version = lasting ? hash_pair(process_code_version(process), process->names.version) : 0;
	return name_stack(namer, event, &event->stack, version, may_wait, &lasting);
}
