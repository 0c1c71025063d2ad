#include "tests/unit/unit.h"

#include "base/memory_budget.h"
#include "dotnet/queue.h"
#include "dotnet/stream.h"
#include "nettrace-writer/writer.h"

static int feed_stacks(size_t count)
{
	struct nettrace_writer *writer = nettrace_writer_create(&(struct nettrace_header){ 0 });
	uint64_t frames[100] = { 0 };
	for (; frames[0] < count; frames[0]++)
		nettrace_writer_add_stack(writer, frames, ARRAY_SIZE(frames));
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	nettrace_writer_take(writer, &bytes);
	nettrace_writer_destroy(writer);

	struct stream_source source = { .pid = 1, .queue = queue_create() };
	struct dotnet_stream *stream = stream_create(STREAM_NAMES, &source, 0, (struct buffer_size){ .mb = 1 });
	int rc = stream_feed(stream, bytes.data, bytes.size);
	stream_destroy(stream);
	queue_destroy(source.queue);
	return rc;
}

static void a_stream_that_outgrows_its_share_is_not_called_malformed(void **state)
{
	assert_int_equal(feed_stacks(2000), 0);
	memory_budget_divide(&(struct memory_plan){ .steady = 4 << 20, .queues = 12 << 20 });
	assert_int_equal(feed_stacks(500), 0);
	assert_int_equal(feed_stacks(2000), -ENOMEM);
	assert_int_equal(memory_take_shortfalls(), 1U << MEMORY_STREAM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_that_outgrows_its_share_is_not_called_malformed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
