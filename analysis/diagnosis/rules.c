// The table of rules.
#include "analysis/diagnosis/rule.h"

// clang-format off
#define FOR_EACH_RULE(RULE) \
	RULE(cpu) \
	RULE(cpu_throttled) \
	RULE(cpu_starved) \
	RULE(gc) \
	RULE(large_objects) \
	RULE(jit) \
	RULE(lock) \
	RULE(deadlock) \
	RULE(thread_pool) \
	RULE(await) \
	RULE(exceptions) \
	RULE(dependency) \
	RULE(many_calls) \
	RULE(disk) \
	RULE(leak) \
	RULE(native_leak) \
	// Each is NAME_rule, in NAME_rule.c.
// clang-format on

#define DECLARE(name) extern const struct diagnosis_rule name##_rule;
FOR_EACH_RULE(DECLARE)

#define ADDRESS(name) &name##_rule,
const struct diagnosis_rule *const diagnosis_rules[] = { FOR_EACH_RULE(ADDRESS) NULL };
