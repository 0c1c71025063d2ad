#include "tests/unit/unit.h"

#include "linux/clock.h"
#include "record/sinks/address_claims.h"
#include "record/sinks/encoder.h"

#define SAMPLE_COUNT 50

static struct encoder *create_past_header(void)
{
	// At this rate each thread carries a remainder from one sample to the next.
	struct encoder *encoder = encoder_create(&(struct encoder_settings){
		.start_ns = 1, .time = { 700000, .has_samples = true, .has_waits = true, .sampler_events = true } });
	CLEANUP(buffer_free) struct buffer header = { 0 };
	nettrace_writer_take(encoder_writer(encoder), &header);
	return encoder;
}

static void encoders_that_take_turns_write_what_one_writes_alone(void **state)
{
	struct process process = { .references = 1, .pid = 1 };
	struct thread thread = { .references = 1, .tid = 1, .process = &process, .name = "worker" };
	struct stack_cache *stacks = stack_cache_create();
	struct event events[SAMPLE_COUNT];
	for (size_t i = 0; i < SAMPLE_COUNT; i++) {
		uint64_t address = 0x1000 + i % 3;
		struct symbol *symbol = symbol_create_alone((struct range){ 0x1000, 0x1100 }, "replaced", "[jit]");
		events[i] = (struct event){ .time_ns = 1 + i * NS_PER_MS,
					    .thread = &thread,
					    .stack = stack_cache_get(stacks, 1, &address, 1, 1, 0),
					    .kind = EVENT_CPU_SAMPLE };
		stack_cache_name(stacks, &events[i].stack, &symbol, NULL);
		symbol_unref(symbol);
	}

	struct encoder *encoders[] = { create_past_header(), create_past_header(), create_past_header() };
	for (size_t i = 0; i < SAMPLE_COUNT; i++)
		encoder_put(encoders[0], &events[i]);
	for (size_t i = 0; i < SAMPLE_COUNT; i++) {
		encoder_put(encoders[1], &events[i]);
		encoder_put(encoders[2], &events[i]);
	}

	struct buffer bytes[ARRAY_SIZE(encoders)] = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(encoders); i++) {
		nettrace_writer_take(encoder_writer(encoders[i]), &bytes[i]);
		assert_non_null(memmem(bytes[i].data, bytes[i].size, "replaced", strlen("replaced")));
		assert_int_equal(bytes[i].size, bytes[0].size);
		assert_memory_equal(bytes[i].data, bytes[0].data, bytes[0].size);
	}
	for (size_t i = 0; i < ARRAY_SIZE(encoders); i++) {
		buffer_free(&bytes[i]);
		encoder_destroy(encoders[i]);
	}
	for (size_t i = 0; i < SAMPLE_COUNT; i++)
		stack_unref(events[i].stack);
	stack_cache_destroy(stacks);
}

static void later_code_at_an_address_moves_above_all_real_code_by_whole_pages(void **state)
{
	CLEANUP(address_claims_free) struct address_claims claims = { 0 };
	struct range range = { 0x7f0000001234, 0x7f0000003000 };
	assert_int_equal(address_claims_add(&claims, range), 0);
	assert_int_equal(address_claims_add(&claims, (struct range){ range.end, range.end + 1 }), 0);
	uint64_t second = address_claims_add(&claims, range), third = address_claims_add(&claims, range);
	assert_int_equal(range.start + second, (UINT64_C(1) << 56) + 0x234);
	assert_true(range.start + third >= range.end + second);
	assert_int_equal(third % 4096, 0);
}

static void the_kernel_keeps_its_addresses_after_a_module(void **state)
{
	CLEANUP(address_claims_free) struct address_claims claims = { 0 };
	assert_int_not_equal(address_claims_add(&claims, (struct range){ 0xffffffffc0001000, 0xffffffffc0001100 }), 0);
	assert_int_equal(address_claims_add(&claims, KERNEL_RANGE), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(encoders_that_take_turns_write_what_one_writes_alone),
		cmocka_unit_test(later_code_at_an_address_moves_above_all_real_code_by_whole_pages),
		cmocka_unit_test(the_kernel_keeps_its_addresses_after_a_module),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
