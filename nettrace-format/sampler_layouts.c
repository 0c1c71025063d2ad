// The events that go with samples: those of the runtime's sampler, and those that name processes and code.
#include "nettrace-format/runtime_layouts.h"

// clang-format off
#define VARINT(name) { name, FIELD_VARUINT, 0 }
#define HEX_VARINT(name) { name, FIELD_VARUINT, FIELD_FORMAT_HEX }
#define UTF8(name) { name, FIELD_ARRAY, 0 }, { "", FIELD_UTF8_UNIT, 0 }
#define PROCESS VARINT("NamespaceId"), UTF8("Name"), UTF8("NamespaceName")

const struct built_in_event sampler_layouts[] = {
	ROW(0, 0, "Thread/Sample", U32("Type")),
	{ 0 },
};

// collect-linux declares each text of these as one character, so readers ignore what is declared.
const struct built_in_event universal_layouts[] = {
	ROW(0, 0, "ExistingProcess", PROCESS),
	ROW(1, 0, "ProcessCreate", PROCESS),
	EMPTY_ROW(2, "ProcessExit"),
	ROW(3, 0, "ProcessMapping", VARINT("Id"), HEX_VARINT("StartAddress"), HEX_VARINT("EndAddress"),
	    HEX_VARINT("FileOffset"), UTF8("FileName"), VARINT("MetadataId")),
	ROW(4, 0, "ProcessSymbol", VARINT("Id"), VARINT("MappingId"), HEX_VARINT("StartAddress"),
	    HEX_VARINT("EndAddress"), UTF8("Name")),
	ROW(5, 0, "ProcessMappingMetadata", VARINT("Id"), UTF8("SymbolMetadata"), UTF8("VersionMetadata")),
	{ 0 },
};
// clang-format on
