// Finds the class of each static field of a snapshot. The runtime gives only the field's own name, but lists the fields
// in the order of their assemblies and of their metadata, leaving out those that are null or of a class not yet loaded.
// Where that leaves a choice, the one field that is declared with its object's own type is taken.
#pragma once
#include "base/map.h"
#include "image/cli_metadata.h"

struct listed_static {
	uint64_t address, type_id;
	char *name;
	const char *owner; // "Shop.Cache+Shard"; NULL if the order leaves more than one.
};

// A zeroed struct is empty.
struct static_owners {
	struct listed_static *listed; // In the runtime's order.
	size_t listed_count, listed_capacity;
	struct declared_static *declared;
	size_t declared_count, declared_capacity;
	struct map type_names; // By id.
	size_t bytes;
};

// These copy their texts, and drop what exceeds a limit on memory.
void static_owners_list(struct static_owners *owners, uint64_t address, const char *name, uint64_t type_id);
void static_owners_name_type(struct static_owners *owners, uint64_t type_id, const char *name);
// `type_words` has the classes in the field's type, each followed by a space: "List`1 Order ".
void static_owners_declare(struct static_owners *owners, const char *owner, const char *name, const char *type_words);
// Declares an assembly's fields. Call it in the order in which they were loaded.
void static_owners_add_assembly(struct static_owners *owners, const struct cli_metadata *metadata);
// Sets the owners, which last as long as the struct.
void static_owners_match(struct static_owners *owners);
// Also serves as a CLEANUP guard.
void static_owners_free(struct static_owners *owners);
