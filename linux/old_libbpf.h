// What libbpf 0.5, as in Ubuntu 22.04, lacks of libbpf 1.0. With that version the Makefile includes this header before
// the files that use libbpf, and links old_libbpf.c in.
#pragma once
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/buffer.h"

// Rewrites in place the kinds of type that Linux 5.16 and 6.0 added to BTF, as older kinds of the same size. All types
// keep their ids. False if the bytes are no BTF, or have a kind that is newer still.
bool btf_downgrade(struct buffer *btf);

#ifndef LIBBPF_OPTS
#define LIBBPF_OPTS DECLARE_LIBBPF_OPTS

static inline int bpf_map_create(enum bpf_map_type type, const char *name, __u32 key_size, __u32 value_size,
				 __u32 max_entries, const void *no_options)
{
	(void)no_options;
	return bpf_create_map_name(type, name, key_size, value_size, max_entries, 0);
}

struct bpf_prog_load_opts {
	size_t sz;
	enum bpf_attach_type expected_attach_type;
};

// Version 0.5 has another function of this name.
#define bpf_prog_load load_instructions
static inline int load_instructions(enum bpf_prog_type type, const char *name, const char *license,
				    const struct bpf_insn *code, size_t count, const struct bpf_prog_load_opts *options)
{
	struct bpf_load_program_attr attr = { .prog_type = type,
					      .expected_attach_type = options ? options->expected_attach_type : 0,
					      .name = name,
					      .insns = code,
					      .insns_cnt = count,
					      .license = license };
	return bpf_load_program_xattr(&attr, NULL, 0);
}
#endif
