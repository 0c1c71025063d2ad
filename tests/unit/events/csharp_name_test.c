#include "events/csharp_name.h"

#include "tests/unit/unit.h"

// Expects "name(parameters) #number".
static void assert_named(const char *text, size_t type_size, const char *expected)
{
	CLEANUP(csharp_name_free) struct csharp_name name = { 0 };
	assert_true(csharp_name_parse(&name, text, type_size));
	CLEANUP(freep)
	char *actual = xasprintf("%s%s%s%s", buffer_string(&name.brief), buffer_string(&name.parameters),
				 name.number.size ? " #" : "", buffer_string(&name.number));
	assert_string_equal(actual, expected);
}

static void a_type_reads_as_in_the_source(void **state)
{
	static const char *const cases[][3] = {
		{ "System.Byte[][,]", "byte[][,]", "byte[][,]" },
		{ "A.Map`2[System.String,A.List`1[A.B+C]]", "Map<string, List<B.C>>", "A.Map<string, A.List<A.B.C>>" },
		{ "Entry[System.Int32,Node[A.B]][]", "Entry<int, Node<B>>[]", "Entry<int, Node<A.B>>[]" },
		{ "A.B+<Run>d__1", "B.<Run>d__1", "A.B.<Run>d__1" },
	};
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		CLEANUP(freep) char *name = csharp_type_name(cases[i / 2][0], i % 2);
		assert_string_equal(name, cases[i / 2][1 + i % 2]);
	}
}

static void members_read_as_in_the_source(void **state)
{
	assert_named("Shop.Cart.Add(int32,class Shop.Order[],int64&)", 0, "Cart.Add(int, Order[], ref long)");
	assert_named("Shop.Cart..ctor()", 0, "Cart constructor()");
	assert_named("Shop.Cart::.cctor()", 0, "Cart static constructor()");
	assert_named("Shop.Cart+Line.get_Total()", 0, "Cart.Line.Total.get()");
	assert_named("Shop.Money.op_LessThan(value class Shop.Money)", 0, "Money.operator <(Money)");
	assert_named("Shop.Cart.System.IDisposable.Dispose()", strlen("Shop.Cart"), "Cart.IDisposable.Dispose()");
	assert_named("dynamicClass.IL_STUB_PInvoke(int)", 0, "PInvoke stub(nint)");
	assert_named("dynamicClass.lambda_method12(pMT: 0x7fe8,class System.Object)", 0,
		     "compiled expression 12(?, object)");
	assert_named("dynamicClass::lambda_method12(A.Closure /* MT: 0x7fe8 */,object,A.B /* MT: 0x7fe0 */)", 0,
		     "compiled expression 12(Closure, object, B)");
}

static void type_arguments_go_to_their_types(void **state)
{
	assert_named("System.Collections.Generic.List`1[Shop.Order].Add(!0)", 0, "List<Order>.Add(T0)");
	assert_named("A.Map`2+Keys`1[System.Int32,System.__Canon,A.Pair`1[System.Byte[]]].Get", 0,
		     "Map<int, T2>.Keys<Pair<byte[]>>.Get");
	assert_named("A.List`1[System.__Canon].System.Collections.Generic.IEnumerable<T>.GetEnumerator()", 0,
		     "List<T>.IEnumerable<T>.GetEnumerator()");
}

static void generated_code_is_named_after_its_source(void **state)
{
	assert_named("Shop.Cart+<AddAsync>d__3.MoveNext()", 0, "Cart.AddAsync #3");
	assert_named("Shop.Cart`1+<Find>d__8`1[System.Int32,System.__Canon].MoveNext()", 0, "Cart<int>.Find #8");
	assert_named("Shop.Cart+<System-IAsyncDisposable-DisposeAsync>d__5.MoveNext()", 0,
		     "Cart.IAsyncDisposable.DisposeAsync #5");
	assert_named("Program.<Main>$(class System.String[])", 0, "Program.Main(string[])");
	assert_named("Program+<<Main>$>d__0.MoveNext()", 0, "Program.Main #0");
	assert_named("Program+<>c.<<Main>$>b__0_1()", 0, "Program.Main lambda() #0_1");
	assert_named("Program+<>c+<<<Main>$>b__0_1>d.MoveNext()", 0, "Program.Main lambda #0_1");
	assert_named("A.Host+<>c__DisplayClass28_0`1+<<Start>g__OnBind|2>d[System.__Canon].MoveNext()", 0,
		     "Host.Start.OnBind #28_2");
	assert_named("A.<RegexGenerator_g>F1A2B__Code_0+Runner.Scan()", 0, "Code_0.Runner.Scan()");
	assert_named("A.Host+<>c..cctor()", 0, "Host closure static constructor()");
	assert_named("A.Host.<.ctor>b__6_0()", 0, "Host constructor lambda() #6_0");
}

static void events_and_perf_maps_agree(void **state)
{
	const char *expected = "Cart.Add(string, Func<byte, Line>, nint)";
	assert_named("Shop.Cart.Add(class System.String,class System.Func`2<unsigned int8,value class Line>,int)", 0,
		     expected);
	assert_named("Shop.Cart::Add(string,class [System.Runtime]System.Func`2<uint8,valuetype Shop.Cart/Line>,"
		     "native int)",
		     0, expected);
}

static void other_texts_are_refused(void **state)
{
	CLEANUP(csharp_name_free) struct csharp_name name = { 0 };
	char huge[CSHARP_NAME_MAX_SIZE + 2] = "A.";
	memset(huge + 2, 'b', sizeof(huge) - 3);
	const char *const texts[] = { "", "?", ".", "JIT_New", "stub<3> A.B", "A.", huge };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_false(csharp_name_parse(&name, texts[i], 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_type_reads_as_in_the_source),
		cmocka_unit_test(members_read_as_in_the_source),
		cmocka_unit_test(type_arguments_go_to_their_types),
		cmocka_unit_test(generated_code_is_named_after_its_source),
		cmocka_unit_test(events_and_perf_maps_agree),
		cmocka_unit_test(other_texts_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
