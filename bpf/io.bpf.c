// The BPF programs for I/O on files and sockets. They are an object of their own, like those for waits.
//
// A system call's entry notes the time and the open file, so it does not matter when a descriptor was opened or what
// becomes of it. Its exit adds to the target's totals, and now and then sends the operation with its stack. There are
// two tables of totals: the recorder reads and empties one while the programs fill the other.
#include <asm/errno.h>
#include <asm/unistd.h>

#include "bpf/io_targets.h"

#define CAPTURE_HEAD struct io_record
#include "bpf/capture.h"

#define MAX_AWAITED_REPLIES 4096
#define MSG_PEEK 2
#define FIRST_RESTART_CODE 512 // From here on, an error only tells the kernel to repeat the call.

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 recorder_pid;
const volatile bool wants_sockets; // And pipes.

// The recorder sets these.
volatile __u64 sample_period_ns; // 0 while nothing is recorded.
volatile __u64 attached_ns;	 // A call that was noted earlier may have ended unseen.
volatile __u32 table_in_use;
__s64 first_samples_left; // So many new targets get a stack at once, however fast they are.
__u64 target_counts[2];

struct io_call {
	__u64 start_ns; // 0 while the thread is in none.
	__u64 file, source_file;
	__u32 number, fd, source_fd;
	__u8 kind, operation;
	bool only_peeks;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct io_call);
} calls SEC(".maps");

struct totals_table {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, IO_TABLE_SIZE);
	__uint(key_size, sizeof(struct io_key));
	__uint(value_size, sizeof(struct io_totals));
} even_totals SEC(".maps"), odd_totals SEC(".maps");

// Since when each connection, by its inode's number, has awaited a reply.
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_AWAITED_REPLIES);
	__type(key, __u64);
	__type(value, __u64);
} awaited_replies SEC(".maps");

// IO_OPERATION_COUNT for a call that is not recorded.
static __always_inline enum io_operation operation_of(long number)
{
	switch (number) {
	case __NR_read:
	case __NR_pread64:
	case __NR_readv:
	case __NR_preadv:
	case __NR_preadv2:
	case __NR_getdents64:
		return IO_READ;
	case __NR_write:
	case __NR_pwrite64:
	case __NR_writev:
	case __NR_pwritev:
	case __NR_pwritev2:
	case __NR_sendfile:
	case __NR_splice:
	case __NR_copy_file_range:
		return IO_WRITE;
	case __NR_fsync:
	case __NR_fdatasync:
	case __NR_sync_file_range:
	case __NR_syncfs:
		return IO_SYNC;
#ifdef __NR_open
	case __NR_open:
	case __NR_creat:
#endif
	case __NR_openat:
	case __NR_openat2:
		return IO_OPEN;
	case __NR_ftruncate:
	case __NR_fallocate:
		return IO_RESIZE;
	case __NR_recvfrom:
	case __NR_recvmsg:
		return IO_READ;
	case __NR_sendto:
	case __NR_sendmsg:
		return IO_WRITE;
	case __NR_connect:
		return IO_CONNECT;
	default:
		return IO_OPERATION_COUNT;
	}
}

static __always_inline bool is_left_out(long number)
{
	return !wants_sockets && (number == __NR_recvfrom || number == __NR_recvmsg || number == __NR_sendto ||
				  number == __NR_sendmsg || number == __NR_connect);
}

static __always_inline struct cpu_counters *own_counters(void)
{
	return bpf_map_lookup_elem(&counters, &(__u32){ bpf_get_smp_processor_id() });
}

// IO_KIND_COUNT for a file that is not recorded.
static __always_inline enum io_kind recorded_kind(struct file *file)
{
	enum io_kind kind = file ? kind_of_inode(BPF_CORE_READ(file, f_inode)) : IO_KIND_COUNT;
	return wants_sockets || kind <= IO_SPECIAL ? kind : IO_KIND_COUNT;
}

SEC("tp_btf/sys_enter")
int call_entered(__u64 *arguments)
{
	long number = arguments[1];
	enum io_operation operation = operation_of(number);
	if (operation == IO_OPERATION_COUNT || !sample_period_ns)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = visible_pid(task);
	struct cpu_counters *counts = own_counters();
	if (!counts || pid == recorder_pid || !is_target(pid) || is_in_32_bit_call(task))
		return 0;
	if (is_left_out(number)) {
		counts->socket_calls++;
		return 0;
	}
	__u64 words[SYSTEM_CALL_WORDS];
	read_system_call_arguments((struct pt_regs *)arguments[0], words);
	bool copies_forward = number == __NR_splice || number == __NR_copy_file_range;
	struct io_call begun = { .number = number,
				 .operation = operation,
				 .fd = copies_forward ? words[2] : words[0],
				 .source_fd = copies_forward ? words[0] : words[1],
				 .only_peeks = (number == __NR_recvfrom && words[3] & MSG_PEEK) ||
					       (number == __NR_recvmsg && words[2] & MSG_PEEK) };
	if (copies_forward || number == __NR_sendfile)
		begun.source_file = (__u64)file_of_descriptor(task, begun.source_fd);
	if (operation != IO_OPEN) {
		begun.file = (__u64)file_of_descriptor(task, begun.fd);
		begun.kind = recorded_kind((struct file *)begun.file);
		if (begun.kind == IO_KIND_COUNT && !begun.source_file) {
			counts->socket_calls += !wants_sockets;
			return 0;
		}
	}
	struct io_call *call = bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!call) {
		count_lost();
		return 0;
	}
	*call = begun;
	call->start_ns = bpf_ktime_get_ns();
	counts->open_calls++;
	return 0;
}

// What the steps of a call's exit share. The kernel never runs a program twice at once on a CPU.
struct ended_operation {
	struct io_key key;
	__u64 file, now_ns, duration_ns, bytes;
	__u32 fd, operation, error;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct ended_operation));
} ended_operations SEC(".maps");

static __always_inline struct ended_operation *own_operation(void)
{
	return bpf_map_lookup_elem(&ended_operations, &(__u32){ 0 });
}

__noinline int identify_operation(__u32 kind)
{
	struct ended_operation *ended = own_operation();
	if (!ended)
		return 0;
	__builtin_memset(&ended->key, 0, sizeof(ended->key));
	ended->key.pid = visible_pid(bpf_get_current_task_btf());
	ended->key.kind = kind;
	identify_target((struct file *)ended->file, ended->fd, &ended->key);
	return 0;
}

static __always_inline bool is_failure(__s64 result)
{
	return result < 0 && result > -FIRST_RESTART_CODE && result != -EAGAIN && result != -EINPROGRESS &&
	       result != -EINTR;
}

// Adds the operation to its target's totals. Returns the weight with which to sample it, in nanoseconds up to
// INT_MAX; or 0. One that lasts a period stands for itself. Of the shorter ones, that which completes a period stands
// for the period.
__noinline int add_to_totals(void)
{
	static const struct io_totals empty;
	struct ended_operation *ended = own_operation();
	if (!ended)
		return 0;
	__u32 half = table_in_use & 1;
	void *table = half ? (void *)&odd_totals : (void *)&even_totals;
	struct io_totals *totals = bpf_map_lookup_elem(table, &ended->key);
	bool is_new = false;
	if (!totals) {
		struct io_key key = ended->key;
		if (target_counts[half] >= IO_NAMED_TARGETS) {
			__builtin_memset(&key, 0, sizeof(key));
			key.pid = ended->key.pid;
			key.kind = ended->key.kind;
			key.is_rest = true;
		}
		is_new = bpf_map_update_elem(table, &key, &empty, BPF_NOEXIST) == 0 && !key.is_rest;
		totals = bpf_map_lookup_elem(table, &key);
	}
	__u64 operation = ended->operation, duration_ns = ended->duration_ns, period_ns = sample_period_ns;
	barrier_var(operation);
	if (!totals || operation >= IO_OPERATION_COUNT) {
		count_lost();
		return 0;
	}
	if (is_new) {
		atomic_add(&target_counts[half], 1);
		name_target((struct file *)ended->file, &ended->key, &totals->name);
	}
	struct io_sum *sum = &totals->sums[operation];
	totals->last_ns = ended->now_ns;
	atomic_add(&sum->count, 1);
	atomic_add(&sum->bytes, ended->bytes);
	atomic_add(&sum->total_ns, duration_ns);
	if (ended->error)
		atomic_add(&sum->errors, 1);
	if (duration_ns > sum->max_ns)
		sum->max_ns = duration_ns;

	if (operation == IO_REPLY || !duration_ns)
		return 0;
	if (duration_ns >= period_ns)
		return period_ns;
	if (is_new) // A random start gives a target that is little used its fair chance.
		totals->unsampled_ns = bpf_get_prandom_u32() % period_ns;
	if (operation != IO_OPEN && sum->count == 1 && first_samples_left > 0) {
		atomic_add(&first_samples_left, -1);
		return duration_ns;
	}
	__u64 before_ns = totals->unsampled_ns; // Two CPUs may read the same, which changes neither's chance.
	atomic_add(&totals->unsampled_ns, duration_ns);
	return before_ns % period_ns + duration_ns >= period_ns ? period_ns : 0;
}

__noinline int describe_operation(__u32 slot, __u64 weight_ns)
{
	struct ended_operation *ended = own_operation();
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!ended || !scratch)
		return 0;
	struct io_record *record = &scratch->head;
	fill_header(&record->capture.header, RECORD_IO, ended->key.pid, bpf_get_current_task_btf());
	record->capture.header.time_ns = ended->now_ns;
	record->capture.kernel_frame_count = 0; // They would only show the way to this program.
	record->key = ended->key;
	record->operation = ended->operation;
	record->error = ended->error;
	record->bytes = ended->bytes;
	record->duration_ns = ended->duration_ns;
	record->weight_ns = weight_ns > ended->duration_ns ? weight_ns : ended->duration_ns;
	name_target((struct file *)ended->file, &ended->key, &record->name);
	return 0;
}

static __always_inline void send_operation(__u64 weight_ns)
{
	__u32 cpu = bpf_get_smp_processor_id(), slot = scratch_slot();
	describe_operation(slot, weight_ns);
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!scratch || !ring || capture_user_and_send(scratch, slot, ring) < 0)
		count_lost();
}

// A reply is timed from the start of the first send since the last reply.
__noinline int time_reply(void)
{
	struct ended_operation *ended = own_operation();
	if (!ended || ended->key.kind != IO_SOCKET || ended->key.is_incoming || !ended->bytes)
		return 0;
	struct file *file = (struct file *)ended->file;
	__u64 inode = BPF_CORE_READ(file, f_inode, i_ino);
	__u64 *since_ns = bpf_map_lookup_elem(&awaited_replies, &inode), start_ns = ended->now_ns - ended->duration_ns;
	if (ended->operation == IO_WRITE && !since_ns)
		bpf_map_update_elem(&awaited_replies, &inode, &start_ns, BPF_NOEXIST);
	if (ended->operation != IO_READ || !since_ns)
		return 0;
	ended->duration_ns = ended->now_ns > *since_ns ? ended->now_ns - *since_ns : 0;
	bpf_map_delete_elem(&awaited_replies, &inode);
	ended->operation = IO_REPLY;
	ended->bytes = 0;
	return add_to_totals();
}

SEC("tp_btf/sys_exit")
int call_returned(__u64 *arguments)
{
	long number = system_call_number((struct pt_regs *)arguments[0]), result = arguments[1];
	if (operation_of(number) == IO_OPERATION_COUNT || is_left_out(number))
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct io_call *call = bpf_task_storage_get(&calls, task, NULL, 0);
	if (!call || !call->start_ns)
		return 0;
	__u64 start_ns = call->start_ns;
	call->start_ns = 0;
	struct ended_operation *ended = own_operation();
	struct cpu_counters *counts = own_counters();
	if (!ended || !counts || start_ns < attached_ns)
		return 0;
	counts->open_calls--;
	if (call->number != number || !sample_period_ns)
		return 0;
	if (call->operation == IO_OPEN) {
		call->fd = result;
		call->file = result < 0 ? 0 : (__u64)file_of_descriptor(task, result);
		call->kind = recorded_kind((struct file *)call->file);
	}
	ended->now_ns = bpf_ktime_get_ns();
	ended->error = is_failure(result) ? -result : 0;
	ended->bytes = call->operation <= IO_WRITE && result > 0 && !call->only_peeks ? result : 0;
	// A copy's time goes to its destination, and its bytes to both ends.
	enum io_kind source_kind = recorded_kind((struct file *)call->source_file);
	if (source_kind != IO_KIND_COUNT) {
		ended->file = call->source_file;
		ended->fd = call->source_fd;
		ended->operation = IO_READ;
		ended->duration_ns = 0;
		identify_operation(source_kind);
		add_to_totals();
	}
	if (call->kind == IO_KIND_COUNT)
		return 0;
	ended->file = call->file;
	ended->fd = call->fd;
	ended->operation = call->operation;
	ended->duration_ns = ended->now_ns - start_ns;
	identify_operation(call->kind);
	__u32 weight_ns = add_to_totals();
	if (weight_ns)
		send_operation(weight_ns);
	if (wants_sockets)
		time_reply();
	return 0;
}
