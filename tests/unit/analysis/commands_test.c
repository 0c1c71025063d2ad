// The verbs processes and startup, on traces with known answers.
#include "base/text.h"
#include "events/own_events.h"
#include "events/request_events.h"
#include "linux/dotnet_host.h"
#include "nettrace-format/runtime_events.h"
#include "tests/unit/analysis/asking.h"

#define JITTED 0x188
#define DYNAMIC 0x109
#define IN_MAIN STACK(0x1000)
#define IN_LOAD STACK(0x1100, 0x1000)

#define assert_ms(question, path, ms) assert_int_equal(at(question, path)->number, (ms)*MS)

static void start(struct made_trace *made, uint64_t ms, uint32_t pid, uint32_t parent_pid, const char *program)
{
	made->ms = ms;
	made->pid = made->tid = pid;
	universal_put_process(&made->payload, pid, program);
	made_event(made, &universal_process_create, NO_STACK);
	buffer_u32(&made->payload, parent_pid);
	buffer_put(&made->payload, (uint8_t[8]){ 0 }, 8);
	made_event(made, &own_process_info, NO_STACK);
}

// With a code of -1 and no signal, it calls exec.
static void end(struct made_trace *made, uint64_t ms, uint32_t pid, int32_t code, int32_t signal)
{
	made->ms = ms;
	made->pid = made->tid = pid;
	if (code >= 0 || signal) {
		buffer_u32(&made->payload, code);
		buffer_u32(&made->payload, signal);
		made_event(made, &own_process_status, NO_STACK);
	}
	made_event(made, &universal_process_exit, NO_STACK);
}

static void name_tool(struct made_trace *made, const char *command, const char *folder)
{
	text_to_utf16z(&made->payload, command);
	text_to_utf16z(&made->payload, folder);
	made_event(made, &own_sdk_tool, NO_STACK);
}

static void the_tree_follows_fork_exec_and_the_reuse_of_pids(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	start(&made, 1, 10, 1, "/bin/sh");
	end(&made, 5, 10, -1, 0);
	start(&made, 5, 10, 1, "/bin/dotnet");
	name_tool(&made, "build", "");
	start(&made, 10, 11, 10, "/bin/dotnet");
	made_sample(&made, NO_STACK);
	end(&made, 12, 11, -1, 0);
	start(&made, 12, 11, 10, "/sdk/csc");
	name_tool(&made, "", "/src/Cart");
	made_sample(&made, NO_STACK);
	end(&made, 30, 11, 2, 0);
	start(&made, 40, 11, 10, "/bin/testhost");
	name_tool(&made, "", "/usr/bin/Tests/bin/Debug/net10.0");
	start(&made, 41, 12, 11, "/bin/sleep");
	end(&made, 50, 11, -1, 9);
	made_trace_open(&made);

	CLEANUP(question_free) struct question all = ask(&made, "processes");
	assert_int_equal(at(&all, "processes")->item_count, 5);
	assert_string_equal(at(&all, "processes.0.ending")->text, "exec");
	assert_string_equal(at(&all, "processes.1.title")->text, "dotnet build");
	assert_string_equal(at(&all, "processes.1.ending")->text, "running");
	assert_ms(&all, "processes.1.treeCpuMs", 2);
	assert_string_equal(at(&all, "processes.2.title")->text, "csc in Cart");
	assert_ms(&all, "processes.2.startMs", 10);
	assert_ms(&all, "processes.2.durationMs", 20);
	assert_ms(&all, "processes.2.cpuMs", 2);
	assert_int_equal(at(&all, "processes.2.exitCode")->number, 2);
	assert_string_equal(at(&all, "processes.3.title")->text, "testhost in Tests");
	assert_int_equal(at(&all, "processes.3.signal")->number, 9);
	assert_int_equal(at(&all, "processes.4.depth")->number, 2);

	made_scope(&made, (struct scope_options){ .process = "testhost" });
	CLEANUP(question_free) struct question some = ask(&made, "processes");
	assert_int_equal(at(&some, "processes")->item_count, 2);
}

static void a_parent_may_first_appear_after_its_child(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	start(&made, 1, 11, 10, "/bin/sh");
	end(&made, 2, 11, -1, 0);
	start(&made, 2, 11, 10, "/bin/ls");
	made.pid = made.tid = 10;
	universal_put_process(&made.payload, 10, "/bin/sh");
	made_event(&made, &universal_existing_process, NO_STACK);
	made_trace_open(&made);
	CLEANUP(question_free) struct question all = ask(&made, "processes");
	assert_int_equal(at(&all, "processes")->item_count, 2);
	assert_int_equal(at(&all, "processes.0.startMs")->type, RESULT_NULL);
	assert_string_equal(at(&all, "processes.1.title")->text, "ls");
}

#define TOOL(program, assembly, words) \
	dotnet_host_find_tool(program, assembly, &(struct buffer){ (uint8_t *)(words), sizeof(words), 0 })

static void only_known_words_of_a_tool_are_kept(void **state)
{
	assert_string_equal(TOOL("/d/dotnet", NULL, "dotnet\0test\0--filter").command, "test");
	assert_null(TOOL("/d/dotnet", NULL, "dotnet\0hunter2").command);
	assert_null(TOOL("/d/dotnet", "/app/sdk/Shop.dll", "dotnet\0Shop.dll\0build").command);
	assert_string_equal(TOOL("/d/dotnet", "/d/sdk/8.0.404/MSBuild.dll", "dotnet\0M.dll\0/nodemode:1").command,
			    "node");
	assert_true(TOOL("/d/sdk/10.0.100/Roslyn/bincore/csc", NULL, "csc\0@a.rsp").works_in_folder);
	assert_false(TOOL("/d/sdk/10.0.100/Roslyn/bincore/VBCSCompiler", NULL, "VBCSCompiler").works_in_folder);
}

static void wait_until(struct made_trace *made, uint64_t ms, const char *kind)
{
	static const struct field fields[] = { { "Kind", FIELD_UTF16Z, 0 } };
	uint64_t length_ms = ms - made->ms;
	made->ms = ms;
	text_to_utf16z(&made->payload, kind);
	made_event(made, &(struct event_schema){ "RecTrace", "Wait", .fields = fields, .field_count = 1 }, NO_STACK);
	buffer_varint(&made->payload, length_ms * MS);
	made_event(made, &universal_cswitch, IN_LOAD);
}

static void begin_compiling(struct made_trace *made, uint64_t ms)
{
	const uint64_t words[] = { made->tid, 1, 0, 0 };
	made->ms = ms;
	buffer_put(&made->payload, words, sizeof(words));
	made_event(made, RUNTIME_EVENT(RUNTIME_JIT_START, 1), IN_MAIN);
}

static void end_compiling(struct made_trace *made, uint64_t ms, uint32_t flags, uint64_t version)
{
	const uint64_t words[] = { made->tid, 1, 0x100000 + 0x1000 * ms, 64 };
	made->ms = ms;
	buffer_put(&made->payload, words, sizeof(words));
	buffer_u32(&made->payload, flags);
	text_to_utf16z(&made->payload, "Made");
	text_to_utf16z(&made->payload, "Work");
	text_to_utf16z(&made->payload, "void  ()");
	buffer_u16(&made->payload, 0);
	buffer_u64(&made->payload, version);
	made_event(made, RUNTIME_EVENT(RUNTIME_METHOD_LOAD, 2), NO_STACK);
}

static void each_moment_of_a_start_goes_to_one_part(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	start(&made, 100, 10, 1, "/app/Shop");
	reached_runtime_put(&made.payload, &(struct reached_runtime){ true, true, 10 });
	made_event(&made, &own_runtime, NO_STACK);
	made_module(&made, 1, "/app/Shop.dll", NAMES("Shop.Program.Main()", "Shop.Cache.Load()"));
	made.ms = 129;
	made_sample(&made, NO_STACK);
	// Two threads compile, and overlap for 10 ms. A third does so in the background.
	begin_compiling(&made, 130);
	made.tid = 11;
	begin_compiling(&made, 140);
	made.tid = 10;
	end_compiling(&made, 150, JITTED, 0);
	made.tid = 11;
	end_compiling(&made, 160, DYNAMIC, 0);
	made.tid = 12;
	begin_compiling(&made, 160);
	end_compiling(&made, 170, JITTED, 1);
	made.tid = 10;
	made_sample(&made, IN_LOAD);
	wait_until(&made, 220, "sleeping");
	// A compilation of 10 ms loses its CPU for 7.
	begin_compiling(&made, 220);
	made.ms = 221;
	wait_until(&made, 228, "preempted");
	end_compiling(&made, 230, JITTED, 0);
	made_event(&made, &(struct event_schema){ PROVIDER_HOSTING, "ServerReady", .id = 6 }, NO_STACK);
	wait_until(&made, 900, "sleeping");
	made_trace_open(&made);

	CLEANUP(question_free) struct question startup = ask(&made, "startup");
	assert_ms(&startup, "mainMs", 30);
	assert_ms(&startup, "readyMs", 130);
	assert_int_equal(at(&startup, "firstReplyMs")->type, RESULT_NULL);
	assert_int_equal(at(&startup, "phases")->item_count, 2);
	assert_ms(&startup, "phases.0.runtimeMs", 30);
	assert_ms(&startup, "phases.1.jitMs", 33);
	assert_ms(&startup, "phases.1.appMs", 10);
	assert_ms(&startup, "phases.1.waitsMs", 50);
	assert_ms(&startup, "phases.1.noCpuMs", 7);
	assert_ms(&startup, "total.readyToRunSavesAtMostMs", 30);
	assert_ms(&startup, "jitByAssembly.1.timeMs", 15);
	assert_ms(&startup, "jitByAssembly.1.readyToRunSavesAtMostMs", 0);
	assert_string_equal(at(&startup, "waits.0.function")->text, "Shop.Cache.Load()");
}

static void the_wait_for_the_sessions_at_the_exit_is_the_recordings(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	start(&made, 100, 10, 1, "/app/Shop");
	reached_runtime_put(&made.payload, &(struct reached_runtime){ true, true, 10 });
	made_event(&made, &own_runtime, NO_STACK);
	made_module(&made, 1, "/d/libcoreclr.so", NAMES("coreclr_shutdown_2", "wait"));
	made.ms = 110;
	made_sample(&made, NO_STACK);
	wait_until(&made, 200, "sleeping");
	end(&made, 200, 10, 0, 0);
	made_trace_open(&made);
	CLEANUP(question_free) struct question startup = ask(&made, "startup");
	assert_ms(&startup, "total.runtimeMs", 10);
	assert_ms(&startup, "total.recordingMs", 90);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tree_follows_fork_exec_and_the_reuse_of_pids),
		cmocka_unit_test(a_parent_may_first_appear_after_its_child),
		cmocka_unit_test(only_known_words_of_a_tool_are_kept),
		cmocka_unit_test(each_moment_of_a_start_goes_to_one_part),
		cmocka_unit_test(the_wait_for_the_sessions_at_the_exit_is_the_recordings),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
