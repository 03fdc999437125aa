/*
 * The debug information of an nmethod, which is a method as C1 or C2 has compiled it. For each call
 * and safepoint it gives a scope: a place in a method, which may be inlined in another scope.
 */
#pragma once

#include "runtimes/hotspot/vm.h"

struct hotspot_scope {
	uint64_t method;
	int32_t bci;
	struct hotspot_scope *caller; /* NULL in the method that was compiled */
	struct frame *frame;	      /* for the owner to set */
};

/* HotSpot calls this a PcDesc. It describes the instructions before @address. */
struct hotspot_point {
	uint64_t address;
	struct hotspot_scope *scope;
};

/* They are in the arena. The wrapper of a native method has none. */
struct hotspot_points {
	struct hotspot_point *items; /* by address */
	size_t count;
};

bool hotspot_points_read(struct hotspot_vm *vm, const struct hotspot_object *nmethod,
			 struct hotspot_points *points);

/* The scope of a call that returns to @address, or NULL if there is no such call. */
struct hotspot_scope *hotspot_points_at(const struct hotspot_points *points, uint64_t address);

/* The best scope for any other instruction, or NULL. */
struct hotspot_scope *hotspot_points_near(const struct hotspot_points *points, uint64_t address);
