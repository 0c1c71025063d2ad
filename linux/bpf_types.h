// The kernel's types for one BPF object. libbpf reads all 130,000 of them, and searches them all for each one that the
// object uses, which takes longer than the rest of loading. So it is given a file with just those. It then searches no
// module, so an object that reads a module's types must go without this.
#pragma once
#include <bpf/libbpf.h>

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

struct bpf_types {
	int fd;
	char path[32];
	struct bpf_object_open_opts options;
};

// Returns the options to open the object with.
const struct bpf_object_open_opts *bpf_types_open(struct bpf_types *types);
// Between opening the object and loading it. Returns 0 or a negative errno.
int bpf_types_fill(struct bpf_types *types, const struct bpf_object *object);
// After loading it. Also serves as a CLEANUP guard.
void bpf_types_close(struct bpf_types *types);
