// What a descriptor leads to: a path as the process itself sees it, or a peer.
#pragma once
#include "bpf/io_records.h"
#include "bpf/tasks.h"

#include <bpf/bpf_endian.h>

#define MAX_PATH_STEPS 40
#define UNIX_PATH_SIZE 108

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFBLK 0060000
#define S_IFDIR 0040000
#define S_IFCHR 0020000
#define S_IFIFO 0010000

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10

#define PROC_MAGIC 0x9fa0
#define SYSFS_MAGIC 0x62656572
#define CGROUP_MAGIC 0x27e0eb
#define CGROUP2_MAGIC 0x63677270
#define TRACEFS_MAGIC 0x74726163
#define DEBUGFS_MAGIC 0x64626720
#define PIPEFS_MAGIC 0x50495045
#define ANON_INODE_MAGIC 0x09041934

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
	__u64 hash_len;
	const char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct super_block {
	unsigned long s_magic;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
	struct super_block *i_sb;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct fs_struct {
	struct path root;
};

struct in6_addr {
};

struct sock_common {
	__u32 skc_daddr;
	__u16 skc_dport, skc_num;
	unsigned short skc_family;
	struct in6_addr skc_v6_daddr; // With CONFIG_IPV6.
};

struct sock {
	struct sock_common __sk_common; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
	__u16 sk_protocol;
	__u32 sk_max_ack_backlog;
};

struct socket {
	struct sock *sk;
};

struct unix_address {
	int len; // Of the sockaddr_un that follows the struct.
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

#pragma clang attribute pop

static __always_inline struct file *file_of_descriptor(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = task->files->fdt;
	struct file *file = NULL;
	if (fd < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(void *), table->fd + fd);
	return file;
}

// IO_KIND_COUNT for what is none of them, such as an eventfd.
static __always_inline enum io_kind kind_of_inode(struct inode *inode)
{
	unsigned type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	if (type == S_IFSOCK)
		return IO_SOCKET;
	if (type == S_IFIFO)
		return IO_PIPE;
	if (type != S_IFREG && type != S_IFDIR)
		return type == S_IFBLK ? IO_FILE : type == S_IFCHR ? IO_SPECIAL : IO_KIND_COUNT;
	switch (BPF_CORE_READ(inode, i_sb, s_magic)) {
	case ANON_INODE_MAGIC:
		return IO_KIND_COUNT;
	case PROC_MAGIC:
	case SYSFS_MAGIC:
	case CGROUP_MAGIC:
	case CGROUP2_MAGIC:
	case TRACEFS_MAGIC:
	case DEBUGFS_MAGIC:
		return IO_SPECIAL;
	default:
		return IO_FILE;
	}
}

static __always_inline const char *unix_path(struct unix_address *address)
{
	return (char *)address + bpf_core_type_size(struct unix_address) + sizeof(__u16);
}

static __always_inline __u32 read_unix_path(struct unix_address *address, void *to)
{
	__u64 size = BPF_CORE_READ(address, len) - sizeof(__u16);
	barrier_var(size);
	return size <= UNIX_PATH_SIZE && bpf_probe_read_kernel(to, size, unix_path(address)) == 0 ? size : 0;
}

// The end that accepted has the listener's name, and so it is the peer's name for the end that connected.
static __always_inline void identify_unix_socket(struct unix_sock *own, struct io_key *key)
{
	struct unix_sock *peer = (struct unix_sock *)BPF_CORE_READ(own, peer);
	struct unix_address *address = BPF_CORE_READ(peer, addr);
	key->is_incoming = !address;
	address = address ?: BPF_CORE_READ(own, addr);
	key->socket.address = (__u64)address;
	__u32 words[UNIX_PATH_SIZE / sizeof(__u32)] = { 0 }, hash = 0;
	if (address)
		read_unix_path(address, words);
	for (unsigned i = 0; i < sizeof(words) / sizeof(*words); i++)
		hash = hash * 16777619 + words[i];
	key->socket.name_hash = hash;
}

static __always_inline void identify_socket(struct file *file, struct io_key *key)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sock = BPF_CORE_READ(socket, sk);
	key->family = BPF_CORE_READ(sock, __sk_common.skc_family);
	if (key->family == AF_UNIX && bpf_core_type_exists(struct unix_sock))
		identify_unix_socket((struct unix_sock *)sock, key);
	if (key->family == AF_INET)
		bpf_core_read(key->socket.peer, sizeof(__u32), &sock->__sk_common.skc_daddr);
	else if (key->family == AF_INET6 && bpf_core_field_exists(sock->__sk_common.skc_v6_daddr))
		bpf_core_read(key->socket.peer, sizeof(key->socket.peer), &sock->__sk_common.skc_v6_daddr);
	else
		return;
	key->socket.protocol = BPF_CORE_READ(sock, sk_protocol);
	__u16 peer_port = bpf_ntohs(BPF_CORE_READ(sock, __sk_common.skc_dport));
	// An accepted socket keeps its listener's backlog.
	key->is_incoming = !peer_port || BPF_CORE_READ(sock, sk_max_ack_backlog);
	key->socket.port = key->is_incoming ? BPF_CORE_READ(sock, __sk_common.skc_num) : peer_port;
}

// The key has its kind already.
static __always_inline void identify_target(struct file *file, __u32 fd, struct io_key *key)
{
	if (key->kind == IO_SOCKET) {
		identify_socket(file, key);
	} else if (key->kind == IO_PIPE && BPF_CORE_READ(file, f_inode, i_sb, s_magic) == PIPEFS_MAGIC) {
		key->pipe_fd = fd;
	} else {
		struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
		key->file.mount = (__u64)BPF_CORE_READ(file, f_path.mnt);
		key->file.parent = (__u64)BPF_CORE_READ(dentry, d_parent);
		key->file.name_hash = BPF_CORE_READ(dentry, d_name.hash_len);
		key->file.inode = BPF_CORE_READ(file, f_inode, i_ino);
	}
}

// A climb from a file to the process's root. It lies in a map, so that the verifier does not follow each step.
struct path_walk {
	struct vfsmount *mount;
	struct dentry *dentry;
	struct io_name name;
	char spare[IO_NAME_SIZE]; // Lets the verifier see that the last part fits.
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct path_walk));
} path_walks SEC(".maps");

static __always_inline struct path_walk *own_path_walk(void)
{
	return bpf_map_lookup_elem(&path_walks, &(__u32){ 0 });
}

// Returns 0 once there is no further step.
__noinline int climb_path(void)
{
	struct path_walk *walk = own_path_walk();
	if (!walk)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct vfsmount *visible = walk->mount;
	struct dentry *dentry = walk->dentry;
	walk->name.is_cut = false;
	if (dentry == BPF_CORE_READ(task, fs, root.dentry) && visible == BPF_CORE_READ(task, fs, root.mnt))
		return 0;
	if (dentry == BPF_CORE_READ(visible, mnt_root)) {
		struct mount *mount = (void *)visible - bpf_core_field_offset(struct mount, mnt);
		struct mount *parent = BPF_CORE_READ(mount, mnt_parent);
		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = (void *)parent + bpf_core_field_offset(struct mount, mnt);
		return walk->name.is_cut = parent != mount;
	}
	__u64 size = walk->name.size;
	walk->name.is_cut = true;
	barrier_var(size);
	if (size >= IO_NAME_SIZE)
		return 0;
	long length =
		bpf_probe_read_kernel_str(walk->name.bytes + size, IO_NAME_SIZE, BPF_CORE_READ(dentry, d_name.name));
	if (length <= 0 || walk->name.size + length > IO_NAME_SIZE)
		return 0;
	walk->name.size += length;
	walk->dentry = BPF_CORE_READ(dentry, d_parent);
	return walk->name.is_cut = walk->dentry != dentry; // A memfd has no folder.
}

static __always_inline void name_target(struct file *file, const struct io_key *key, struct io_name *ret)
{
	struct path_walk *walk = own_path_walk();
	if (!walk)
		return;
	walk->name.size = walk->name.is_cut = 0;
	if (key->kind == IO_SOCKET && key->socket.address) {
		walk->name.size = read_unix_path((struct unix_address *)key->socket.address, walk->name.bytes);
	} else if (key->kind != IO_SOCKET && key->file.parent) {
		walk->mount = BPF_CORE_READ(file, f_path.mnt);
		walk->dentry = BPF_CORE_READ(file, f_path.dentry);
		for (int i = 0; i < MAX_PATH_STEPS && climb_path(); i++)
			;
	}
	bpf_probe_read_kernel(ret, sizeof(*ret), &walk->name);
}
