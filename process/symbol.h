// What a frame points at: a function, the region of code that it lies in, or a .NET method and its assembly. All are
// counted references and hold their own text, so names outlive the process, its files and its container.
#pragma once
#include <stdbool.h>

#include "base/ranges.h"
#include "base/slots.h"
#include "events/csharp_name.h"
#include "events/line_events.h"
#include "image/elf_identity.h"
#include "process/il_map.h"

#define REGION_GENERATED "[jit]" // The module of generated code that belongs to no assembly.
#define REGION_UNKNOWN "[unknown]"

// The mapping that a function lies in.
struct region {
	unsigned references;
	struct range range; // In the process.
	uint64_t file_offset;
	char *path;
	char *build_id;	   // NULL if there is none.
	bool names_failed; // Its file may have names that were not read.
	struct elf_segment segment;
	struct slot slot;
};

struct assembly {
	unsigned references;
	uint64_t id;
	char *path; // NULL until the runtime has told it.
	char *pdb_path;
	uint8_t pdb_signature[GUID_SIZE];
	uint32_t pdb_age;
	enum pdb_state pdb_state;
	char *pdb_detail, *pdb_checksum; // Set with pdb_state.
	struct slot slot;
};

struct symbol {
	struct range range;
	unsigned references;
	bool in_stacks;		  // A stack has touched it.
	bool stale;		  // Other code has taken its place, or may have been named since.
	bool is_unnamed_function; // It has no name, but its range is that of one function.
	struct slot slot;
	const char *name;	    // NULL if it has none.
	struct il_map *il_map;	    // NULL unless it is a .NET method with a token.
	struct buffer *await_sites; // Payloads of that event, each after its 16-bit size; or NULL.
	struct region *region;	    // NULL for a .NET method.
	struct assembly *assembly;  // Only for a .NET method, like the rest.
	const char *type;
	const char *signature;
	uint64_t method_id;
	uint64_t listed_ns; // For a line of a perf map: a time by which it had been written.
	uint32_t token;
	uint32_t flags;
	char text[];
};

struct region *region_create(struct range range, const char *path);
void region_unref(struct region *region);
void assembly_unref(struct assembly *assembly);

// Each takes its own reference to the region or the assembly.
struct symbol *symbol_create(struct range range, const char *name, struct region *region);
struct symbol *symbol_create_method(struct range range, struct assembly *assembly, const char *type, const char *name,
				    const char *signature);
// With a region of its own.
struct symbol *symbol_create_alone(struct range range, const char *name, const char *path);
void symbol_destroy(struct symbol *symbol);

static inline struct symbol *symbol_ref(struct symbol *symbol)
{
	symbol->references++;
	return symbol;
}

static inline void symbol_unref(struct symbol *symbol)
{
	if (symbol && !--symbol->references)
		symbol_destroy(symbol);
}

// For outputs, which keep what they know of each in tables of their own.
struct slot region_slot(struct region *region);
struct slot assembly_slot(struct assembly *assembly);
struct slot symbol_slot(struct symbol *symbol);

// The path of its file or assembly.
const char *symbol_module_path(const struct symbol *symbol);
// Where a function of an ELF file starts, as the file has it.
uint64_t symbol_link_address(const struct symbol *symbol);
// A new string: "module!function", "module!0x1f40" for an unnamed function, or "module!?".
char *symbol_full_name(const struct symbol *symbol);
// The same for people, with a .NET method as C# has it.
char *symbol_describe(const struct symbol *symbol);
// False unless it is a .NET method.
bool symbol_csharp_name(const struct symbol *symbol, struct csharp_name *name);
