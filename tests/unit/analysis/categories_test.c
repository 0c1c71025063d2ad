#include "analysis/categories.h"

#include "tests/unit/unit.h"
#include "trace/interned.h"

// frames are "module!function", innermost first. A module without ".so" is an assembly, and "?" is no name.
static const char *classify(const char *thread_name, const char *const *frames, size_t count)
{
	CLEANUP(interned_free) struct trace_interned interned = { 0 };
	const struct trace_stack *stack = NULL;
	while (count--) {
		const char *function = strchr(frames[count], '!') + 1;
		CLEANUP(freep) char *module = xstrndup(frames[count], function - 1 - frames[count]);
		enum frame_kind kind = strstr(module, ".so") ? FRAME_NATIVE : FRAME_MANAGED;
		stack = intern_stack(&interned, stack,
				     intern_function(&interned, module, *function == '?' ? NULL : function, kind));
	}
	CLEANUP(categorizer_free) struct categorizer categorizer = { 0 };
	const struct trace_process process = { .program = "dotnet" };
	const struct trace_thread thread = { .process = &process, .name = thread_name };
	return category_name(categorizer_classify(&categorizer, stack, &thread));
}

#define assert_category(expected, thread_name, ...)                                                                    \
	assert_string_equal(                                                                                           \
		classify(thread_name, (const char *[]){ __VA_ARGS__ }, ARRAY_SIZE(((const char *[]){ __VA_ARGS__ }))), \
		expected)

static void what_nothing_explains_is_unknown(void **state)
{
	(void)state;
	assert_category("unknown", "", "libcoreclr.so!?", "Shop!Cart.Add()");
	assert_category("unknown", ".NET Tiered Com", "libcoreclr.so!?", "Shop!Cart.Add()");
	assert_category("unknown", "", "libcoreclr.so!?", "libcoreclr.so!coreclr_execute_assembly",
			"libhostpolicy.so!?");
	assert_category("unknown", "", "[jit]!?", "Shop!Cart.Add()");
	assert_string_equal(classify("", NULL, 0), "unknown");
}

static void the_c_library_works_for_the_runtime_that_calls_it(void **state)
{
	(void)state;
	assert_category("gc", ".NET Server GC", "libc.so.6!memset", "libcoreclr.so!?", "libc.so.6!start_thread");
	assert_category("jit", "", "libc.so.6!malloc", "libcoreclr.so!?", "libclrjit.so!?", "Shop!Cart.Add()");
	assert_category("native", "", "libc.so.6!memset", "Shop!Cart.Add()");
}

static void the_innermost_of_the_runtimes_real_names_decides(void **state)
{
	(void)state;
	assert_category("gc", "", "libcoreclr.so!WKS::gc_heap::mark_phase(int)",
			"libcoreclr.so!WKS::GCHeap::GarbageCollectGeneration(unsigned int, gc_reason)",
			"libcoreclr.so!JIT_NewArr1", "Shop!Cart.Add()");
	assert_category("allocation", "", "libcoreclr.so!WKS::gc_heap::adjust_limit_clr()", "libcoreclr.so!JIT_NewArr1",
			"Shop!Cart.Add()");
	assert_category("type-loading", "", "libcoreclr.so!CrstBase::Enter()",
			"libcoreclr.so!ClassLoader::LoadTypeHandleForTypeKey()", "libclrjit.so!?");
}

static void a_handler_is_not_the_exceptions_work(void **state)
{
	(void)state;
	assert_category("exceptions", "", "System.Private.CoreLib!System.String.Concat()",
			"System.Private.CoreLib!System.Runtime.EH.DispatchEx()", "Shop!Cart.Add()");
	assert_category("framework", "", "System.Private.CoreLib!System.String.Concat()", "Shop!Cart.Add()",
			"System.Private.CoreLib!System.Runtime.EH.DispatchEx()");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_nothing_explains_is_unknown),
		cmocka_unit_test(the_c_library_works_for_the_runtime_that_calls_it),
		cmocka_unit_test(the_innermost_of_the_runtimes_real_names_decides),
		cmocka_unit_test(a_handler_is_not_the_exceptions_work),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
