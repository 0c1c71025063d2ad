#include "trace/functions.h"

#include "analysis/call_tree.h"
#include "analysis/function_choice.h"
#include "tests/unit/trace/made_trace.h"

#define START "System.Runtime.CompilerServices.AsyncMethodBuilderCore.Start(!!0&)"
// The address of the function at that place in the list of names.
#define AT(place) (0x1000 + 0x100 * (place))

struct profiled_trace {
	struct made_trace made;
	struct sample_profile profile;
	struct function_choice choice;
	struct call_tree callers;
};

static void profiled_free(struct profiled_trace *p)
{
	call_tree_free(&p->callers);
	sample_profile_free(&p->profile);
	made_trace_free(&p->made);
}

static struct profiled_trace profiled_begin(const char *const *names)
{
	struct profiled_trace p = { .made = made_trace_begin("1") };
	made_module(&p.made, 1, "/app/App.dll", names);
	return p;
}

static void profiled_finish(struct profiled_trace *p)
{
	made_trace_open(&p->made);
	MADE_SCAN(scan, &p->made);
	struct metric metric;
	struct error err;
	assert_int_equal(metric_find(p->made.trace, "cpu", &metric, &err), 0);
	sample_profile_listen(&p->profile, &scan, &metric);
	made_scan_run(&scan);
	sample_profile_finish(&p->profile, p->made.trace);
}

static void assert_finds(struct profiled_trace *p, const char *name, const char *title, uint64_t samples, size_t others)
{
	call_tree_free(&p->callers);
	struct error err;
	assert_int_equal(function_choose(&p->choice, &p->profile, name, &err), 0);
	p->callers =
		call_tree_build(&p->profile, &(struct call_tree_options){ p->choice.function->frame, true, 10, 10, 0 });
	assert_string_equal(trace_frame_title(p->choice.function->frame), title);
	assert_int_equal(p->choice.function->total.samples, samples);
	assert_int_equal(p->choice.other_matches, others);
}

static void an_async_method_and_its_state_machine_are_one_function(void **state)
{
	CLEANUP(profiled_free)
	struct profiled_trace p =
		profiled_begin(NAMES("Shop.Page.RenderAsync(int32)", START, "Shop.Page+<RenderAsync>d__2.MoveNext()",
				     "Shop.Page.Show()", "Shop.Pool.Run()", "Shop.Page.Draw()"));
	made_sample(&p.made, STACK(AT(5), AT(2), AT(1), AT(0), AT(3)));
	made_sample(&p.made, STACK(AT(2), AT(4)));
	made_sample(&p.made, STACK(AT(0), AT(3)));
	profiled_finish(&p);

	assert_finds(&p, "RenderAsync", "App!Page.RenderAsync", 3, 0);
	assert_int_equal(p.choice.function->self.samples, 2);
	assert_int_equal(p.callers.row_count, 3);
	assert_finds(&p, "Shop.Page.RenderAsync(int32)", "App!Page.RenderAsync", 3, 0);
	assert_finds(&p, "App!Shop.Page+<RenderAsync>d__2.MoveNext()", "App!Page.RenderAsync", 3, 0);
	assert_finds(&p, "Draw", "App!Page.Draw", 1, 0);
	assert_int_equal(p.callers.row_count, 3);
	assert_string_equal(trace_frame_title(p.callers.rows[2].function), "App!Page.Show");
}

static void iterators_and_async_lambdas_are_one_function_too(void **state)
{
	CLEANUP(profiled_free)
	struct profiled_trace p = profiled_begin(
		NAMES("A.B.Items()", "A.B+<Items>d__1.MoveNext()", "A.B+<Items>d__1.System.IDisposable.Dispose()",
		      "A.B+<>c.<Run>b__2_0()", "A.B+<>c+<<Run>b__2_0>d.MoveNext()", "A.B+<>c.<Run>b__2_1()"));
	for (int i = 0; i < 6; i++)
		made_sample(&p.made, STACK(AT(i)));
	profiled_finish(&p);
	assert_finds(&p, "Items", "App!B.Items", 3, 0);
	assert_finds(&p, "B.Run lambda", "App!B.Run lambda #2_0", 2, 1);
	assert_finds(&p, "lambda #2_1", "App!B.Run lambda #2_1", 1, 0);
}

static void overloads_and_namesakes_stay_apart(void **state)
{
	CLEANUP(profiled_free)
	struct profiled_trace p =
		profiled_begin(NAMES("A.Cart.Add(int32)", "A.Cart.Add(class System.String)",
				     "A.Cart+<Add>d__1.MoveNext()", START, "B.Cart.Add(int32)", "A.Cart::Add(string)"));
	made_sample(&p.made, STACK(AT(2), AT(3), AT(1), AT(0)));
	made_sample(&p.made, STACK(AT(2)));
	made_sample(&p.made, STACK(AT(5)));
	made_sample(&p.made, STACK(AT(4)));
	profiled_finish(&p);
	assert_finds(&p, "Cart.Add", "App!Cart.Add(string)", 3, 2);
	assert_finds(&p, "A.Cart.Add(int)", "App!A.Cart.Add(int)", 1, 0);
	assert_finds(&p, "B.Cart.Add", "App!B.Cart.Add(int)", 1, 0);
}

static void a_name_in_a_type_argument_is_no_other_match(void **state)
{
	CLEANUP(profiled_free)
	struct profiled_trace p = profiled_begin(
		NAMES("A.Cart+<Add>d__1.MoveNext()", "A.Box`1[A.Cart+<Add>d__1].MoveNext()", "A.Cart.AddAll()"));
	made_sample(&p.made, STACK(AT(0), AT(1)));
	made_sample(&p.made, STACK(AT(2), AT(1)));
	made_sample(&p.made, STACK(AT(2)));
	profiled_finish(&p);
	assert_finds(&p, "Add", "App!Cart.Add", 1, 1);
	assert_string_equal(trace_frame_title(p.choice.heaviest_other->frame), "App!Cart.AddAll");
}

static void an_expression_that_serves_requests_is_a_handler(void **state)
{
	CLEANUP(profiled_free)
	struct profiled_trace p =
		profiled_begin(NAMES("dynamicClass.lambda_method12(pMT: 0x10,class System.Object,pMT: 0x20)",
				     "dynamicClass.lambda_method13(pMT: 0x10,class System.Object,pMT: 0x20)",
				     "dynamicClass.lambda_method3(pMT: 0x10,class System.Object,pMT: 0x30)",
				     "Shop.Filter.Invoke(class Microsoft.AspNetCore.Http.HttpContext)",
				     "Shop.Filter+<Next>d__1.MoveNext()", "Shop.Cart.Add()"));
	made_sample(&p.made, STACK(AT(0), AT(3)));
	made_sample(&p.made, STACK(AT(5), AT(1), AT(4)));
	made_sample(&p.made, STACK(AT(2), AT(4)));
	profiled_finish(&p);
	assert_finds(&p, "lambda_method12", "App!minimal API handler 12", 1, 0);
	assert_finds(&p, "App!minimal API handler 13", "App!minimal API handler 13, which calls App!Cart.Add", 1, 0);
	assert_finds(&p, "Cart.Add", "App!Cart.Add", 1, 0);
	assert_finds(&p, "lambda_method3", "App!compiled expression 3", 1, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_async_method_and_its_state_machine_are_one_function),
		cmocka_unit_test(iterators_and_async_lambdas_are_one_function_too),
		cmocka_unit_test(overloads_and_namesakes_stay_apart),
		cmocka_unit_test(a_name_in_a_type_argument_is_no_other_match),
		cmocka_unit_test(an_expression_that_serves_requests_is_a_handler),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
