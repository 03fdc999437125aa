/* SPDX-License-Identifier: MIT */
/* What the two halves of the tool share. */
#pragma once

/* The tool's own fields. In the ring buffer, a snapshot follows them. */
struct open_event {
	char path[256];
	__u64 path_address;
	__u64 lost; /* how many events the ring has had no room for so far */
};

struct open_settings {
	__u64 namespace_device;
	__u64 namespace_inode;
	__u64 own_pid;
};
