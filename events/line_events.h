// The rows in which a trace holds the lines of .NET code. docs/trace-file.md gives their layout.
#pragma once
#include "base/buffer.h"
#include "events/line_map.h"
#include "nettrace-format/schema.h"

#define LINE_MAP_MAX_FILES 16
#define LINE_MAP_MAX_PATH_SIZE 1024

// RecTrace/MethodLines belongs to the method of its process that starts at that address. It follows the method's row,
// and a later one supersedes it.
extern const struct event_schema own_method_lines;
// RecTrace/AssemblyLines belongs to the module of its process with that id, in the same way.
extern const struct event_schema own_assembly_lines;

struct method_lines {
	uint64_t start;
	uint32_t token; // The method's own row has 0 if other readers could make only a false line of it.
	struct line_map map;
};

// What came of the recorder's search for an assembly's PDB. It does not search for those of the framework.
enum pdb_state {
	PDB_NOT_SOUGHT,
	PDB_BESIDE, // Found: these three.
	PDB_EMBEDDED,
	PDB_BUNDLED,
	PDB_MISSING,
	PDB_NOT_BUILT, // The assembly names none.
	PDB_OTHER_BUILD,
	PDB_UNUSABLE, // Damaged, too large, or in the format of Windows.
	PDB_STATE_COUNT,
};

#define PDB_NOT_BUILT_DETAIL "it was built without a PDB"

struct assembly_lines {
	uint64_t module_id;
	enum pdb_state state;
	const char *detail;   // For people: why it has no lines, or "".
	const char *checksum; // Of the PDB, as in "SHA256:09af...", which some symbol servers ask for; or "".
};

static inline bool pdb_state_is_found(enum pdb_state state)
{
	return state >= PDB_BESIDE && state <= PDB_BUNDLED;
}

// As in the file: "embedded", "other-build".
const char *pdb_state_name(enum pdb_state state);

// The compact form of a map, which is the payload's last two fields. What does not fit in a row gets no IL offset.
void line_map_put(struct buffer *out, const struct line_map *map);
// Replaces the map. -EBADMSG leaves it empty.
MUST_CHECK int line_map_parse(struct cursor packed, struct line_map *map);

// `packed` is from line_map_put.
void method_lines_put(struct buffer *out, uint64_t start, uint32_t token, struct cursor packed);
// The caller frees ret->map.
MUST_CHECK int method_lines_parse(struct cursor payload, struct method_lines *ret);

void assembly_lines_put(struct buffer *out, const struct assembly_lines *lines);
// Replaces the content of `text`, which the strings of *ret point into. A state of a later release is PDB_NOT_SOUGHT.
MUST_CHECK int assembly_lines_parse(struct cursor payload, struct buffer *text, struct assembly_lines *ret);
