#include "symbolize/symtab.h"
#include "tests/unit/image/elf_fixture.h"

DEFINE_CLEANUP(struct symtab, symtab_destroy)

// A NativeAOT program in outline. Every number has its form of five bytes, so that the assembler can work it out.
static const char program[] =
	".macro numbers list:vararg; .irp n,\\list; .byte 15; .long \\n; .endr; .endm\n"
	".macro text name, value; \\name: .byte 2 * (9f - 8f); 8: .ascii \"\\value\"; 9:; .endm\n"
	".macro handle record, kind; numbers (\\record-heap)<<BITS|\\kind; .endm\n"
	".macro code name, data=root; \\name: .cfi_startproc; .cfi_lsda 0x1b, \\data; .fill 4; .cfi_endproc; .endm\n"
	".macro table list:vararg; .byte 0, 2, 2 + (2f - 1f); 1:\n"
	"  .irp entry,\\list; .byte 0, 15; .long \\entry - . + 1; .endr; 2:; .endm\n"
	".macro row number, name; .long \\number, 1; .quad \\name, \\name\\()_end; .endm\n"
	".macro type name, outer, generic, list:vararg\n"
	"  numbers 0, 0, shop-heap, \\name-heap, 0, 0, \\outer-heap, 0, \\list, 0, 0, 0, \\generic; .endm\n"

	".section __managedcode, \"ax\"\n"
	"code add; code handler, of_add; code unlisted; code dispose; code count; code shared; code take\n"
	"code shared_stub, of_stub; code unboxed; code looped; no_table: .fill 4\n"
	".section __unbox, \"ax\"; stub: .byte 0x48, 0x83, 0xc7, 8, 0xe9; .long shared_stub - . - 4\n"

	".section .rodata; root: .byte 0; of_add: .byte 1; .long root - ., 4\n"
	"of_stub: .byte 0x10; .long target - .; target: .byte 1; .long unboxed - .\n"
	"heap: .long 0xdeaddffd\n"
	"text t_app, \"My App\"; text t_shop, Shop; text t_cart, Cart; text t_line, Line; text t_box, \"Box`1\"\n"
	"text t_add, Add; text t_dispose, System.IDisposable.Dispose; text t_count, Count; text t_take, Take\n"
	"scope: numbers 0, t_app-heap\n"
	"top: handle scope, 0x38; numbers 0\n"
	"shop: handle top, 0x2f; numbers t_shop-heap\n"
	"m_count: numbers 0, 0, t_count-heap; m_take: numbers 0, 0, t_take-heap\n"
	"cart: type t_cart, heap, 0, 2, m_count-heap, m_take-heap\n"
	"line: type t_line, cart, 1, 1, m_count-heap\n"
	"box: type t_box, heap, 1, 2, m_count-heap, m_take-heap\n"
	"loop: handle loop, 0x3e; heap_end:\n"

	"traces: .long 4\n"
	".byte 7; .long 0x3a<<(32-BITS)|(cart-heap); numbers t_add-heap, 0; .long add - .\n"
	".byte 0; .long no_table - .\n"
	".byte 0x1a; numbers t_dispose-heap, 0, 0; .long dispose - .\n"
	".byte 1; .long 0x3e<<(32-BITS)|(loop-heap); .long looped - .; traces_end:\n"
	"fixups: .long 0, 0, 0, 0, count - ., shared - ., take - ., stub - .; fixups_end:\n"
	"types: table y0, y1, y2\n"
	"y0: numbers 0, 0x3a<<(32-BITS)|(cart-heap); y1: numbers 1, 0x3a<<(32-BITS)|(line-heap)\n"
	"y2: numbers 2, 0x3a<<(32-BITS)|(box-heap); types_end:\n"
	"invokes: table i0, i1, i2, i3\n"
	"i0: numbers FLAGS, m_count-heap, 1, 4; i1: numbers FLAGS, m_count-heap, 3, 5\n"
	"i2: numbers FLAGS, m_take-heap, 3, 6; i3: numbers FLAGS, m_take-heap, 0, 7; invokes_end:\n"

	".data; header: .long 0x525452; .short MAJOR, MINOR, 0, 0, 5; .byte 24, 1\n"
	"row 301, types; row 306, invokes; row 308, fixups; row 313, heap; row 327, traces\n"
	".section __modules, \"aw\"; .quad header\n";

static void build_program(int major, int minor)
{
	write_file("code.s", program);
	CLEANUP(freep)
	char *command = xasprintf("as --defsym MAJOR=%d --defsym MINOR=%d --defsym BITS=%d --defsym FLAGS=%d code.s && "
				  "ld -shared --eh-frame-hdr -z noseparate-code -z norelro a.out -o full && "
				  "objcopy -S full stripped",
				  major, minor, major < 16 ? 8 : 7, major < 16 ? 0x24 : 0x20);
	shell(command);
}

static void assert_name(const char *symbol, const char *expected)
{
	CLEANUP(closep) int fd = open("stripped", O_RDONLY);
	CLEANUP(symtab_destroyp) struct symtab *tab = NULL;
	struct error err;
	assert_int_equal(symtab_create_elf(fd, NULL, &tab, &err), 0);
	struct symtab_entry entry;
	assert_string_equal(symtab_find(tab, offset_of("full", symbol) + 1, &entry) ? entry.name : "", expected);
}

static void each_known_version_gives_names(void **state)
{
	const int versions[][2] = { { 9, 1 }, { 10, 1 }, { 16, 0 } };
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		build_program(versions[i][0], versions[i][1]);
		assert_name("add", "[My_App] Shop.Cart.Add");
		assert_name("dispose", "[My_App] Shop.Cart.System_IDisposable_Dispose");
		assert_name("count", "[My_App] Shop.Cart+Line.Count");
		assert_name("take", "[My_App] Shop.Box`1.Take");
		assert_name("unboxed", "[My_App] Shop.Cart.Take");
		assert_name("shared_stub", "");
	}
}

static void unknown_version_gives_none(void **state)
{
	build_program(17, 0);
	assert_name("add", "");
	build_program(16, 1);
	assert_name("add", "");
}

static void method_ends_with_its_handlers(void **state)
{
	build_program(16, 0);
	assert_name("handler", "[My_App] Shop.Cart.Add");
	assert_name("unlisted", "");
	assert_name("no_table", "");
}

static void method_of_an_uncertain_type_has_no_name(void **state)
{
	build_program(16, 0);
	assert_name("shared", "");
	assert_name("looped", "");
}

static void pointer_may_be_only_in_its_relocation(void **state)
{
	build_program(16, 0);
	shell("head -c 8 /dev/zero >zero && objcopy --update-section __modules=zero stripped");
	assert_name("add", "[My_App] Shop.Cart.Add");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_known_version_gives_names),
		cmocka_unit_test(unknown_version_gives_none),
		cmocka_unit_test(method_ends_with_its_handlers),
		cmocka_unit_test(method_of_an_uncertain_type_has_no_name),
		cmocka_unit_test(pointer_may_be_only_in_its_relocation),
	};
	return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
