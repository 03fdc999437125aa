/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The tree that holds a process's mappings from Linux 6.1, after include/linux/maple_tree.h. A
 * pointer to a node has the node's type in its low bits. A node has its parent, then the last
 * address of each child but the final one, then the children.
 */
#pragma once

#define DWPROF_MAPLE_NODE_SIZE 256ULL
#define DWPROF_MAPLE_TYPE(pointer) ((pointer) >> 3 & 15)
#define DWPROF_MAPLE_LEAF 1
#define DWPROF_MAPLE_WITH_GAPS 3
#define DWPROF_MAPLE_PIVOTS(pointer) (DWPROF_MAPLE_TYPE(pointer) == DWPROF_MAPLE_WITH_GAPS ? 9 : 15)
#define DWPROF_MAX_MAPLE_DEPTH 10
