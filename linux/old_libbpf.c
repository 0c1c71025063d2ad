// The linker's --wrap puts these functions in place of libbpf 0.5's. That reaches calls within the library only if it
// is linked statically. With a newer libbpf nothing refers to this file.
#include "linux/old_libbpf.h"

#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>

#include "base/cursor.h"
#include "base/file.h"
#include "linux/bpf_types.h"

#define MAX_BTF_SIZE (256 << 20)
// The headers of Linux 5.15 lack these.
#define KIND_DECL_TAG 17
#define KIND_TYPE_TAG 18
#define KIND_ENUM64 19

struct btf *load_btf(const char *path) __asm__("__wrap_btf__parse");
struct btf *load_kernel_btf(void) __asm__("__wrap_btf__load_vmlinux_btf");
int load_skeleton(struct bpf_object_skeleton *skeleton) __asm__("__wrap_bpf_object__load_skeleton");
__attribute__((weak)) int
real_load_skeleton(struct bpf_object_skeleton *skeleton) __asm__("__real_bpf_object__load_skeleton");

// Failures become NULL or a negative errno, as they are from libbpf 1.0 on.
__attribute__((constructor)) static void report_errors_as_later_versions_do(void)
{
	libbpf_set_strict_mode(LIBBPF_STRICT_CLEAN_PTRS | LIBBPF_STRICT_DIRECT_ERRS);
}

bool btf_downgrade(struct buffer *btf)
{
	static const struct {
		uint8_t size, item_size, older_kind;
	} kinds[KIND_ENUM64 + 1] = {
		[BTF_KIND_INT] = { .size = sizeof(__u32) },
		[BTF_KIND_ARRAY] = { .size = sizeof(struct btf_array) },
		[BTF_KIND_STRUCT] = { .item_size = sizeof(struct btf_member) },
		[BTF_KIND_UNION] = { .item_size = sizeof(struct btf_member) },
		[BTF_KIND_ENUM] = { .item_size = sizeof(struct btf_enum) },
		[BTF_KIND_FUNC_PROTO] = { .item_size = sizeof(struct btf_param) },
		[BTF_KIND_VAR] = { .size = sizeof(struct btf_var) },
		[BTF_KIND_DATASEC] = { .item_size = sizeof(struct btf_var_secinfo) },
		[KIND_DECL_TAG] = { sizeof(struct btf_var), 0, BTF_KIND_VAR },
		[KIND_TYPE_TAG] = { 0, 0, BTF_KIND_CONST },
		[KIND_ENUM64] = { 0, sizeof(struct btf_member), BTF_KIND_UNION },
	};
	struct btf_header header;
	if (btf->size < sizeof(header))
		return false;
	memcpy(&header, btf->data, sizeof(header));
	uint64_t start = (uint64_t)header.hdr_len + header.type_off;
	if (header.magic != BTF_MAGIC || start + header.type_len > btf->size)
		return false;
	for (struct cursor c = cursor_over(btf->data + start, header.type_len); c.left;) {
		uint8_t *place = btf->data + (c.pos - btf->data);
		struct btf_type type = { .name_off = cursor_u32(&c), .info = cursor_u32(&c), .size = cursor_u32(&c) };
		unsigned kind = BTF_INFO_KIND(type.info), count = BTF_INFO_VLEN(type.info);
		if (kind >= ARRAY_SIZE(kinds))
			return false;
		size_t size = kinds[kind].size + count * kinds[kind].item_size;
		cursor_skip(&c, size);
		if (c.overrun)
			return false;
		if (!kinds[kind].older_kind)
			continue;
		type.info = (uint32_t)kinds[kind].older_kind << 24 | count;
		memcpy(place, &type, sizeof(type));
		memset(place + sizeof(type), 0, size);
	}
	return true;
}

// Ubuntu 22.04 often runs a kernel that is years newer than its libbpf, which would refuse all of that kernel's BTF.
struct btf *load_btf(const char *path)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	int rc = file_read_all(AT_FDCWD, path, MAX_BTF_SIZE, &bytes);
	if (rc == 0 && btf_downgrade(&bytes))
		return btf__new(bytes.data, bytes.size);
	errno = rc < 0 ? -rc : EINVAL;
	return NULL;
}

struct btf *load_kernel_btf(void)
{
	return load_btf(KERNEL_BTF_PATH);
}

// libbpf 0.5 knows these sections only if they also name the place to attach to.
int load_skeleton(struct bpf_object_skeleton *skeleton)
{
	struct bpf_program *program;
	bpf_object__for_each_program(program, *skeleton->obj)
	{
		const char *section = bpf_program__section_name(program);
		if (strcmp(section, "kprobe") == 0 || strcmp(section, "uprobe") == 0)
			bpf_program__set_type(program, BPF_PROG_TYPE_KPROBE);
		else if (strcmp(section, "tracepoint") == 0)
			bpf_program__set_type(program, BPF_PROG_TYPE_TRACEPOINT);
	}
	return real_load_skeleton(skeleton);
}
