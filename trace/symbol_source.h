// Debug files from outside a trace: how the model asks for them, and what they added to it.
#pragma once
#include "events/line_map.h"
#include "trace/trace.h"

// The identity of a module's debug file. The texts are the trace's: any bytes but zero, and so no safe paths.
struct debug_file_request {
	enum {
		DEBUG_FILE_ELF,
		DEBUG_FILE_PDB,
	} kind;
	const char *name;     // Without a folder: "libcoreclr.so", "Shop.pdb". "" for the file that dwz shares.
	const char *build_id; // Of an ELF file, in hexadecimal.
	// Of a PDB: GUID_SIZE bytes as in a PE file, and "SHA256:09af..." or "".
	const uint8_t *pdb_signature;
	const char *pdb_checksum;
};

struct symbol_source {
	// Returns a descriptor of a regular file, which the model checks and closes. Otherwise it words why it has
	// none, as in "is not in /symbols", for `info`. It is asked once for each module, when a stack first needs the
	// file.
	int (*open)(void *context, const struct debug_file_request *request, struct error *err);
	void *context;
	bool forbids_local_files; // No path that the trace names is opened.
};

// Before the first scan. The source's context must last until the trace's last use. Without a source, lines still come
// from the files on this machine that have the right ids, but names do not.
void trace_set_symbol_source(struct trace *trace, struct symbol_source source);
// Before any scan: only the app's own .NET code is to have lines, which saves reading other debug files.
void trace_skip_lines_outside_app(struct trace *trace);

// The next sentence about a debug file that was at hand and could not be used, or NULL. Each is given once.
const char *trace_take_symbol_warning(struct trace *trace);

// Whether the code of a module on the stacks has lines.
struct module_lines {
	const char *module;
	enum frame_kind kind;
	bool is_app_code;
	bool has_lines;
	bool has_warning;   // From trace_take_symbol_warning.
	const char *detail; // Where they are from, or why there are none.
};

// A new array, of the modules that scans have met. This looks for their debug files.
struct module_lines *trace_list_module_lines(struct trace *trace, size_t *ret_count);

// A function that the trace did not name.
struct added_symbol {
	const struct trace_process *process;
	const struct trace_mapping *mapping;
	uint64_t first, last; // Addresses in the process, both inclusive.
	const char *name;     // Demangled.
};

// The lines of a method for which the trace had none.
struct added_lines {
	const struct trace_process *process;
	const struct trace_method *method;
	const struct trace_assembly *assembly;
	uint32_t token;
	const struct line_map *map;
};

// An address in an ELF file, with lines from DWARF.
struct added_address {
	const char *build_id;
	uint64_t address; // Link-time.
	const struct trace_location *location;
};

struct trace_additions {
	struct added_symbol *symbols;
	size_t symbol_count, symbol_capacity;
	struct added_lines *lines;
	size_t lines_count, lines_capacity;
	struct added_address *addresses;
	size_t address_count, address_capacity;
};

// In place of any other scan. Reads the whole trace, and lists what debug files say of the code on its stacks, each
// item once.
MUST_CHECK int trace_find_additions(struct trace *trace, const struct trace_additions **ret, struct error *err);
