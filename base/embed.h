// EMBED(name, path) declares `name` as the text of that file of the checkout. The Makefile must list the dependency.
#pragma once

// Global, since link-time optimisation may put the bytes and their user into different objects.
#define EMBED(name, path)                                                                                           \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection\n"); \
	extern const char(name)[] __attribute__((visibility("hidden")));
