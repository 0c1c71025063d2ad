#include "analysis/io.h"

#include "analysis/io_connections.h"
#include "base/text.h"
#include "events/own_events.h"
#include "tests/unit/trace/made_trace.h"

static const struct field totals_fields[] = {
	{ "Kind", FIELD_UTF16Z, 0 }, { "Target", FIELD_UTF16Z, 0 }, { "Operation", FIELD_UTF16Z, 0 },
	{ "Count", FIELD_U64, 0 },   { "TotalNs", FIELD_U64, 0 },   { "MaxNs", FIELD_U64, 0 },
};
static const struct field sample_fields[] = {
	{ "Kind", FIELD_UTF16Z, 0 }, { "Target", FIELD_UTF16Z, 0 },  { "Operation", FIELD_UTF16Z, 0 },
	{ "Bytes", FIELD_U64, 0 },   { "DurationNs", FIELD_U64, 0 }, { "WeightNs", FIELD_U64, 0 },
};
static const struct event_schema totals = { OWN_EVENT(OWN_IO_TOTALS, "IOTotals"), FIELDS(totals_fields) };
static const struct event_schema sample = { OWN_EVENT(OWN_IO, "IO"), FIELDS(sample_fields) };

static void add(struct made_trace *made, const struct event_schema *schema, const char *const *texts, uint64_t first,
		uint64_t second, uint64_t third)
{
	while (*texts)
		text_to_utf16z(&made->payload, *texts++);
	buffer_u64(&made->payload, first);
	buffer_u64(&made->payload, second);
	buffer_u64(&made->payload, third);
	made_event(made, schema, NO_STACK);
}

static struct question answer(struct made_trace *made, const char *name)
{
	struct error err;
	struct question question = question_create(analysis_find(name));
	assert_int_equal(questions_answer(&question, 1, made->trace, &made->scope, &err), 0);
	return question;
}

static const struct result_value *cell(const struct question *question, const char *table, size_t row, const char *key)
{
	const struct result_value *rows = result_get(&question->result.root, table);
	assert_true(row < rows->item_count);
	return result_get(rows->items[row], key);
}

static void totals_are_exact_and_a_narrow_scope_is_estimated(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	add(&made, &totals, NAMES("file", "/a", "write"), 30, 3 * MS, MS);
	add(&made, &totals, NAMES("file", "/a", "write"), 10, 5 * MS, 2 * MS);
	add(&made, &totals, NAMES("socket", "tcp to x", "reply"), 2, 80 * MS, 50 * MS);
	made.tid = 11;
	add(&made, &sample, NAMES("file", "/a", "write"), 100, MS / 10, MS);
	made_trace_open(&made);
	CLEANUP(question_free) struct question whole = answer(&made, "io");
	assert_int_equal(cell(&whole, "files", 0, "count")->number, 40);
	assert_int_equal(cell(&whole, "files", 0, "meanMs")->number, MS / 5);
	assert_int_equal(cell(&whole, "files", 0, "maxMs")->number, 2 * MS);
	assert_int_equal(cell(&whole, "sockets", 0, "count")->number, 0);
	assert_false(result_get(&whole.result.root, "estimated")->number);

	made_scope(&made, (struct scope_options){ .thread = "11" });
	CLEANUP(question_free) struct question narrow = answer(&made, "io");
	assert_int_equal(cell(&narrow, "files", 0, "count")->number, 10);
	assert_int_equal(cell(&narrow, "files", 0, "writtenBytes")->number, 1000);
	assert_true(result_get(&narrow.result.root, "estimated")->number);
}

static void disks_and_attempts_to_connect_are_summed(void **state)
{
	static const struct field disk_fields[] = {
		{ "Device", FIELD_UTF16Z, 0 }, { "Operation", FIELD_UTF16Z, 0 }, { "Bytes", FIELD_U64, 0 },
		{ "LatencyNs", FIELD_U64, 0 }, { "QueuedNs", FIELD_U64, 0 },
	};
	static const struct field address[] = { { "address", FIELD_UTF16Z, 0 } };
	static const struct event_schema disk = { OWN_EVENT(OWN_DISK_IO, "DiskIO"), FIELDS(disk_fields) };
	static const struct event_schema start = { "System.Net.Sockets", "ConnectStart", .id = 1, FIELDS(address) },
					 stop = { "System.Net.Sockets", "ConnectStop", .id = 2 },
					 failed = { "System.Net.Sockets", "ConnectFailed", .id = 3 };
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	add(&made, &disk, NAMES("sda", "write"), 4096, 2 * MS, MS);
	add(&made, &disk, NAMES("sda", "read"), 512, MS, 0);
	for (int i = 0; i < 2; i++) {
		text_to_utf16z(&made.payload, "InterNetwork:16:{0,80,10,0,0,5,0,0,0,0,0,0,0,0}");
		made_event(&made, &start, NO_STACK);
		made.ms += 7;
		if (!i)
			made_event(&made, &failed, NO_STACK);
		made_event(&made, &stop, NO_STACK);
	}
	made_trace_open(&made);
	CLEANUP(question_free) struct question io = answer(&made, "io");
	assert_int_equal(cell(&io, "disks", 0, "totalMs")->number, 4 * MS);
	assert_int_equal(cell(&io, "disks", 0, "writtenBytes")->number, 4096);
	assert_string_equal(cell(&io, "sockets", 0, "peer")->text, "to 10.0.0.5:80");
	assert_int_equal(cell(&io, "sockets", 0, "totalMs")->number, 14 * MS);
	assert_int_equal(cell(&io, "sockets", 0, "errors")->number, 1);
}

// A trace of a second, in which so many milliseconds go to flushing a file, and all of them to reading a pipe.
static void assert_diagnosis(uint64_t flushing_ms, const char *severity)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made.ms = 1000;
	add(&made, &sample, NAMES("pipe", "pipe 0", "read"), 0, 1000 * MS, 1000 * MS);
	add(&made, &sample, NAMES("file", "/journal", "sync"), 0, flushing_ms * MS, flushing_ms * MS);
	add(&made, &totals, NAMES("file", "/journal", "sync"), 1, flushing_ms * MS, flushing_ms * MS);
	made_trace_open(&made);
	CLEANUP(question_free) struct question diagnosis = answer(&made, "diagnose");
	assert_int_equal(result_get(&diagnosis.result.root, "findings")->item_count, severity != NULL);
	if (!severity)
		return;
	assert_string_equal(cell(&diagnosis, "findings", 0, "kind")->text, "disk");
	assert_string_equal(cell(&diagnosis, "findings", 0, "severity")->text, severity);
	assert_int_equal(cell(&diagnosis, "findings", 0, "lostMs")->number, flushing_ms * MS);
}

static void only_time_on_files_is_a_finding_and_only_much_is_severe(void **state)
{
	assert_diagnosis(20, NULL);
	assert_diagnosis(100, "low");
	assert_diagnosis(600, "high");
}

static void assert_peer(const char *address, const char *expected)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	socket_address_put_peer(&out, address);
	assert_string_equal(buffer_string(&out), expected);
}

static void dotnets_addresses_become_peers(void **state)
{
	assert_peer("InterNetwork:16:{21,56,10,0,0,5,0,0,0,0,0,0,0,0}", "to 10.0.0.5:5432");
	assert_peer("InterNetworkV6:28:{0,80,0,0,0,0,0,0,0,0,0,0,0,0,0,0,255,255,10,0,0,5,0,0,0,0}", "to 10.0.0.5:80");
	assert_peer("InterNetworkV6:28:{0,80,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,0,0,0,0}", "to [::1]:80");
	assert_peer("Unix:5:{47,97,0}", "unix to /a");
	assert_peer("InterNetwork:16:{21,", "to InterNetwork:16:{21,");
}

static void waits_for_a_disk_without_a_place_are_no_second_finding(void **state)
{
	static const struct field fields[] = { { "Kind", FIELD_UTF16Z, 0 } };
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made_module(&made, 1, "/app/App.dll", NAMES("Shop.Journal.Write()"));
	made.ms = 1000;
	for (int i = 0; i < 2; i++) {
		text_to_utf16z(&made.payload, "disk");
		made_event(&made, &(struct event_schema){ OWN_EVENT(OWN_WAIT, "Wait"), FIELDS(fields) }, NO_STACK);
		buffer_varint(&made.payload, (i ? 100 : 600) * MS);
		made_event(&made, &universal_cswitch, (uint64_t[]){ 0x1000 }, !i);
		made.tid++;
	}
	made_trace_open(&made);
	CLEANUP(question_free) struct question diagnosis = answer(&made, "diagnose");
	assert_int_equal(result_get(&diagnosis.result.root, "findings")->item_count, 1);
	assert_string_equal(cell(&diagnosis, "findings", 0, "function")->text, "Shop.Journal.Write()");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_are_exact_and_a_narrow_scope_is_estimated),
		cmocka_unit_test(disks_and_attempts_to_connect_are_summed),
		cmocka_unit_test(only_time_on_files_is_a_finding_and_only_much_is_severe),
		cmocka_unit_test(dotnets_addresses_become_peers),
		cmocka_unit_test(waits_for_a_disk_without_a_place_are_no_second_finding),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
