#include "events/app_code.h"

#include <string.h>

#include "base/macros.h"

bool assembly_is_app_code(const char *name)
{
	// The last two begin the names that stand for an unknown assembly, such as [jit].
	static const char *const other_prefixes[] = { "System.", "Microsoft.", "[", "?" };
	for (size_t i = 0; i < ARRAY_SIZE(other_prefixes); i++)
		if (strncasecmp(name, other_prefixes[i], strlen(other_prefixes[i])) == 0)
			return false;
	return true;
}
