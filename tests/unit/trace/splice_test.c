#include "trace/splice.h"

#include "tests/unit/trace/made_trace.h"

// Readers forget every thread at the start of an epoch, also the one that captures the added rows.
static void rows_in_several_epochs_change_no_count_of_losses(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	for (int epoch = 0; epoch < 3; epoch++) {
		made_sample(&made, STACK(0x1000));
		nettrace_writer_add_lost(made.writer, 5);
		made_sample(&made, STACK(0x1100));
		nettrace_writer_begin_epoch(made.writer);
	}
	made_trace_open(&made);
	universal_put_symbol(&made.payload, 1, 1, 0x1000, 0x1100, "added");
	struct spliced_row rows[12];
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		rows[i] = (struct spliced_row){ i / 2, &universal_symbol, made.payload };

	CLEANUP(closep) int fd = memfd_create("copy", 0);
	CLEANUP(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(trace_destroyp) struct trace *copy = NULL;
	struct error err;
	assert_int_equal(trace_splice(made.trace, rows, ARRAY_SIZE(rows), fd, "the copy", &err), 0);
	assert_int_equal(trace_open(path, &copy, &err), 0);
	assert_false(trace_contents(copy)->is_damaged);
	assert_int_equal(trace_contents(copy)->event_count, 6 + ARRAY_SIZE(rows));
	assert_int_equal(trace_contents(copy)->lost_count, 15);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(rows_in_several_epochs_change_no_count_of_losses) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
