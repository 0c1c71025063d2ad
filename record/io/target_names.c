#include "record/io/target_names.h"

#include <arpa/inet.h>

static void put_path(struct buffer *out, const struct io_name *name)
{
	size_t end = MIN(name->size, sizeof(name->bytes));
	buffer_text(out, name->is_cut ? "..." : end ? "" : "/");
	while (end) {
		const char *zero = memrchr(name->bytes, '\0', end - 1), *part = zero ? zero + 1 : name->bytes;
		buffer_printf(out, "/%.*s", (int)(name->bytes + end - 1 - part), part);
		end = part - name->bytes;
	}
}

static void put_unix_peer(struct buffer *out, const struct io_key *key, const struct io_name *name)
{
	int size = (int)MIN(name->size, sizeof(name->bytes));
	bool is_abstract = size && !name->bytes[0];
	if (size)
		buffer_printf(out, "unix %s %s%.*s", key->is_incoming ? "at" : "to", is_abstract ? "@" : "",
			      size - is_abstract, name->bytes + is_abstract);
	else
		buffer_text(out, "unix without a name");
}

static void put_internet_peer(struct buffer *out, const struct io_key *key)
{
	struct in6_addr address;
	memcpy(&address, key->socket.peer, sizeof(address));
	// .NET's sockets serve both families.
	bool is_mapped = key->family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address);
	bool is_v6 = key->family == AF_INET6 && !is_mapped;
	char host[INET6_ADDRSTRLEN];
	inet_ntop(is_v6 ? AF_INET6 : AF_INET, address.s6_addr + (is_mapped ? 12 : 0), host, sizeof(host));
	unsigned protocol = key->socket.protocol, port = key->socket.port;
	buffer_text(out, protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP ? "tcp"
			 : protocol == IPPROTO_UDP			      ? "udp"
									      : "ip");
	if (!key->is_incoming)
		buffer_printf(out, " to %s%s%s:%u", is_v6 ? "[" : "", host, is_v6 ? "]" : "", port);
	else if (IN6_IS_ADDR_UNSPECIFIED(&address))
		buffer_printf(out, " at :%u", port);
	else
		buffer_printf(out, " from %s at :%u", host, port);
}

void io_target_put_name(struct buffer *out, const struct io_key *key, const struct io_name *name)
{
	if (key->is_rest)
		buffer_text(out, "(others)");
	else if (key->kind == IO_PIPE && !key->file.parent)
		buffer_printf(out, "pipe %u", key->pipe_fd);
	else if (key->kind != IO_SOCKET)
		put_path(out, name);
	else if (key->family == AF_UNIX)
		put_unix_peer(out, key, name);
	else if (key->family == AF_INET || key->family == AF_INET6)
		put_internet_peer(out, key);
	else if (key->family == AF_NETLINK)
		buffer_text(out, "netlink");
	else
		buffer_printf(out, "socket of family %u", key->family);
}
