/*
 * The mapping.txt that R8 and ProGuard write when they shorten the names of an app's classes and
 * methods. The format is in ProGuard's manual of ReTrace, and in R8's doc/retrace.md:
 *
 *	com.shop.Cart -> a.b:
 *	    int count -> a
 *	    1:3:int com.shop.Item.price():20:22 -> a
 *	    1:3:int total(boolean):41 -> a
 *
 * Here the lines 1 to 3 of a.b.a() are the lines 20 to 22 of price(), which was inlined at line 41
 *of total(). retrace.h does such look-ups.
 */
#pragma once

#include <stdio.h>

#include "core/arena.h"
#include "core/error.h"
#include "core/map.h"
#include "core/vector.h"

#define PROGUARD_MAX_LINE_SIZE MIB

struct proguard_range {
	bool is_given;
	uint32_t first;
	uint32_t last;
};

/* One line of the file. A method has one for each range of its lines. */
struct proguard_method {
	const char *short_name;
	const char
		*class_name; /* the original one, which is not always that of the class around it */
	const char *name;
	uint64_t id; /* equal for the ranges of one method */
	struct proguard_range lines, original_lines;
	bool is_inlined; /* into the one that follows */
};

struct proguard_class {
	const char *short_name;
	const char *name;
	const char *source_file; /* or NULL */
	bool is_synthesized;
	size_t first_method, method_count;
	size_t earlier; /* with the same hash of its short name: the index plus one, or 0 */
};

/* All zeros is an empty one. */
struct proguard {
	VECTOR(struct proguard_class) classes;
	VECTOR(struct proguard_method) methods;
	/* By a name's hash, the last class that has it: its index plus one. */
	struct map by_short_name, by_name;
	struct map synthesized; /* the ids of the methods that the compiler made */
	struct arena texts;
};

/* Adds a file. It is refused if any line is malformed, since that could lead to a wrong name. */
MUST_CHECK struct error *proguard_read(struct proguard *proguard, FILE *file, const char *path);
void proguard_deinit(struct proguard *proguard);
