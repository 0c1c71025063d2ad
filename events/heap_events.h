// The events of a snapshot of the heap that both the recorder and the readers take apart.
#pragma once
#include "base/cursor.h"
#include "nettrace-format/schema.h"

// u64 Address, as in GC/BulkRootStaticVar's GCRootID, and text TypeName. The runtime gives only the field's own name.
extern const struct event_schema own_static_field;

struct static_root {
	uint64_t address, object, type_id;
	struct cursor name; // UTF-16.
};

// The entries of a GC/BulkRootStaticVar.
struct cursor static_roots_of(struct cursor payload);
// False at their end.
bool static_roots_next(struct cursor *entries, struct static_root *ret);

// The entries of a Type/BulkType.
struct cursor bulk_types_of(struct cursor payload);
// False at their end. The name is UTF-16.
bool bulk_types_next(struct cursor *entries, uint64_t *ret_id, struct cursor *ret_name);
