// Has the kernel say which of its functions holds an address. The recorder runs it by a system call.
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const char format[] = "%pS";
char answer[640]; // A name has up to 512 bytes.

SEC("raw_tp/none")
int describe(__u64 *arguments)
{
	__u64 address = arguments[0];
	bpf_snprintf(answer, sizeof(answer), format, &address, sizeof(address));
	return 0;
}
