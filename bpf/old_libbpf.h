// What the headers of libbpf 0.5 lack. With that version the Makefile includes this one first.
#pragma once
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define barrier_var(variable) asm volatile("" : "+r"(variable))

// A field is given as an expression, or as a type and a member.
#define FIELD_OF_TYPE(type, member) (((type *)0)->member)
#define THIRD(first, second, third, ...) third
#define FIELD(...) THIRD(__VA_ARGS__, FIELD_OF_TYPE, , )(__VA_ARGS__)
#undef bpf_core_field_exists
#define bpf_core_field_exists(...) __builtin_preserve_field_info(FIELD(__VA_ARGS__), BPF_FIELD_EXISTS)
#define bpf_core_field_offset(...) __builtin_preserve_field_info(FIELD(__VA_ARGS__), BPF_FIELD_BYTE_OFFSET)

// Helpers are called by their numbers. This one came with Linux 5.17.
static long (*const bpf_find_vma)(struct task_struct *task, __u64 address, void *callback, void *context, __u64 flags)
	__attribute__((unused)) = (void *)180;
