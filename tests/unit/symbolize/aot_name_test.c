#include "symbolize/aot_name.h"

#include "tests/unit/unit.h"

static struct cursor text_of(const char *text)
{
	return cursor_over(text, strlen(text));
}

// The program's Main is in My.App. Expects NULL for a symbol that is left alone.
static void assert_demangled(const char *symbol, const char *expected)
{
	CLEANUP(buffer_free) struct buffer name = { 0 };
	struct cursor entry = aot_name_entry_assembly(text_of("My_App__Module___StartupCodeMain"));
	assert_int_equal(aot_name_demangle(text_of(symbol), entry, &name), expected != NULL);
	if (expected)
		assert_string_equal(buffer_string(&name), expected);
}

static void the_assembly_is_told_from_the_namespace(void **state)
{
	assert_demangled("My_App_Shop_Till__Add_Up", "[My.App] Shop.Till.Add_Up");
	assert_demangled("My_App_My_App_Till__Add", "[My.App] My.App.Till.Add");
	assert_demangled("My_App_Data_My_App_Data_Store__Add", "[My.App.Data] My.App.Data.Store.Add");
	assert_demangled("Npgsql_Npgsql_NpgsqlCommand__Prepare", "[Npgsql] Npgsql.NpgsqlCommand.Prepare");
	assert_demangled("Pricing_Shop_Rules__Apply", "[Pricing] Shop.Rules.Apply");
	assert_demangled("System_Console_Interop_Sys__Write", "[System.Console] Interop.Sys.Write");
	assert_demangled("S_P_CoreLib_System___DTString__Advance",
			 "[System.Private.CoreLib] System.__DTString.Advance");
	assert_demangled("S_P_CoreLib__Module____cctor", "[System.Private.CoreLib] <Module>..cctor");
	assert_demangled("UInt8__ToString", "[System.Private.CoreLib] System.Byte.ToString");
}

static void overloads_keep_their_numbers(void **state)
{
	assert_demangled("My_App_Cart___ctor_0", "[My.App] Cart..ctor(#0)");
	assert_demangled("My_App_Cart__Find_12<Int32>", "[My.App] Cart.Find(#12)");
	assert_demangled("My_App_Cart__Sha3_256", "[My.App] Cart.Sha3_256");
}

static void generated_code_gets_its_marks_back(void **state)
{
	assert_demangled("My_App_Program___Main__", "[My.App] Program.<Main>$");
	assert_demangled("My_App_Program___Main___d__0__MoveNext", "[My.App] Program+<<Main>$>d__0.MoveNext");
	assert_demangled("My_App_Program___c____Main___b__0_1", "[My.App] Program+<>c.<<Main>$>b__0_1");
	assert_demangled("My_App_Cart__Add_Async_d__3__MoveNext", "[My.App] Cart+<Add_Async>d__3.MoveNext");
	assert_demangled("My_App_Cart___c__DisplayClass10_0___Add_b__6",
			 "[My.App] Cart+<>c__DisplayClass10_0.<Add>b__6");
	assert_demangled("My_App_Cart___c___Add_b__1_0_d__MoveNext", "[My.App] Cart+<>c+<<Add>b__1_0>d.MoveNext");
	assert_demangled("My_App_Cart___c____cctor_b__7_9", "[My.App] Cart+<>c.<.cctor>b__7_9");
	assert_demangled("My_App_Cart___Add_g__Check_2_0", "[My.App] Cart.<Add>g__Check|2_0");
}

static void type_arguments_are_kept_if_they_fit(void **state)
{
	assert_demangled("My_App_Map_2_Keys<System___Canon____Array<UInt8>>__Get",
			 "[My.App] Map`2+Keys[System.__Canon,System.Byte[]].Get");
	assert_demangled("My_App_Box_2<My_App_Pair_1<Bool>__My_App_Cart__Add_d__3>__Run",
			 "[My.App] Box`2[Pair`1[System.Boolean],Cart+<Add>d__3].Run");
	assert_demangled("My_App_Cart__Find_d__8_1<Int32>__MoveNext",
			 "[My.App] Cart+<Find>d__8`1[System.Int32].MoveNext");
	assert_demangled("My_App_Box_1<My_App_A__My_App_B>__Run", "[My.App] Box`1.Run");
}

static void thunks_and_functions_are_left_alone(void **state)
{
	assert_demangled("RhThrowEx", NULL);
	assert_demangled("unbox_Char__ToString", NULL);
	assert_demangled("__GetGCStaticBase_My_App_Cart", NULL);
	assert_demangled("<Boxed>My_App_Point__<unbox>My_App_Point__Equals", NULL);
	assert_demangled("", NULL);
}

static void only_a_method_is_split(void **state)
{
	struct cursor assembly;
	assert_string_equal(aot_name_split("[My.App] Cart.Add", &assembly), "Cart.Add");
	assert_int_equal(assembly.left, strlen("My.App"));
	assert_memory_equal(assembly.pos, "My.App", assembly.left);
	assert_null(aot_name_split("[garbage collection]", &assembly));
	assert_null(aot_name_split("[prestub]", &assembly));
	assert_null(aot_name_split("[", &assembly));
	assert_null(aot_name_split("", &assembly));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_assembly_is_told_from_the_namespace),
		cmocka_unit_test(overloads_keep_their_numbers),
		cmocka_unit_test(generated_code_gets_its_marks_back),
		cmocka_unit_test(type_arguments_are_kept_if_they_fit),
		cmocka_unit_test(thunks_and_functions_are_left_alone),
		cmocka_unit_test(only_a_method_is_split),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
