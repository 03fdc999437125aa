/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The stages of Ruby's walker that name a method's owner. Each function gives the next stage. */
#pragma once

#include "runtimes/ruby/objects.bpf.h"

/* How many of a class's instance variables are looked at. */
#define RUBY_MAX_VARIABLES 256

/* An entry of an st_table has a hash, a key and a value. */
#define RUBY_TABLE_ENTRY_SIZE 24

/* The length of "__classpath__", and its first 8 bytes. */
#define RUBY_PATH_NAME_LENGTH 13
#define RUBY_PATH_NAME_START 0x707373616c635f5fULL

/* @path is a string, or else the owner has no name. */
DWPROF_INLINE int ruby_name_owner(const struct dwprof_thread *thread, struct ruby_walk *walk,
				  __u64 path)
{
	walk->texts.owner = ruby_add_text(thread, walk, path);
	ruby_keep_text(walk, (struct ruby_seen_text){ walk->owner, walk->texts.owner,
						      walk->texts.is_singleton });
	return RUBY_ADD_FUNCTION;
}

/* The class is 0 while the object of a singleton class is being looked for. */
DWPROF_INLINE int ruby_take_variable(const struct dwprof_thread *thread, struct ruby_walk *walk,
				     __u64 value)
{
	if (walk->class)
		return ruby_name_owner(thread, walk, value);
	walk->class = value;
	return RUBY_READ_CLASS;
}

/*
 * The VM has two mutexes before its shapes, and they are 8 bytes larger in glibc on arm64. The
 * pointer to the root shape comes next, and is the same.
 */
DWPROF_INLINE __u64 ruby_find_shapes(const struct dwprof_thread *thread, struct ruby_walk *walk)
{
	WALKER_READ_STRUCT(walk->vm + WALKER_OFFSET(vm_shapes), 3 * sizeof(__u64));
	return walk->words[0] == walk->words[1] ? walk->words[0] : walk->words[2];
}

/* The class is in the walk's words. */
DWPROF_INLINE int ruby_begin_variables(const struct dwprof_thread *thread, struct ruby_walk *walk)
{
	__u64 table;

	walk->variables_left = RUBY_MAX_VARIABLES;
	if (WALKER_OFFSET(vm_shapes)) {
		walk->shape = walk->words[0] >> RUBY_SHAPE_SHIFT;
		walk->variables = WALKER_MEMBER(class_variables);
		if (!walk->shapes)
			walk->shapes = ruby_find_shapes(thread, walk);
		return RUBY_READ_VARIABLE;
	}
	table = WALKER_WORD(WALKER_MEMBER(class_extension) + WALKER_OFFSET(class_variables));
	if (!table)
		return ruby_name_owner(thread, walk, 0);
	WALKER_READ_STRUCT(table, WALKER_OFFSET(table_entries) + sizeof(__u64));
	walk->variables = WALKER_MEMBER(table_entries);
	if (WALKER_MEMBER(table_bound) < RUBY_MAX_VARIABLES)
		walk->variables_left = WALKER_MEMBER(table_bound);
	return RUBY_READ_VARIABLE;
}

DWPROF_INLINE int ruby_read_class(const struct dwprof_thread *thread, struct ruby_walk *walk)
{
	const __u64 size = WALKER_OFFSET(class_path) + sizeof(__u64);
	__u64 type;
	int is_singleton;

	WALKER_READ_STRUCT(walk->class, size > RUBY_OBJECT_SIZE ? size : RUBY_OBJECT_SIZE);
	type = walk->words[0] & RUBY_TYPE_MASK;
	is_singleton =
		type == RUBY_TYPE_CLASS && walk->words[0] >> WALKER_OFFSET(singleton_bit) % 64 & 1;
	if ((type != RUBY_TYPE_CLASS && type != RUBY_TYPE_MODULE) ||
	    (is_singleton && walk->texts.is_singleton))
		return ruby_name_owner(thread, walk, 0);
	if (is_singleton) {
		walk->texts.is_singleton = 1;
		walk->class = 0;
	}
	if (!WALKER_OFFSET(class_path))
		return ruby_begin_variables(thread, walk);
	return ruby_take_variable(thread, walk,
				  is_singleton ? WALKER_MEMBER(class_attached)
					       : WALKER_MEMBER(class_path));
}

/* The ID of __classpath__ is given out at run time, so it is known by its name. */
DWPROF_INLINE int ruby_is_wanted(const struct dwprof_thread *thread, struct ruby_walk *walk,
				 __u64 id)
{
	if (!walk->class)
		return id == WALKER_OFFSET(attached_id);
	if (!id || id & RUBY_ID_SCOPE_MASK)
		return 0;
	if (!walk->path_id &&
	    ruby_read_string(thread, walk, ruby_name_of(thread, walk, id)) ==
		    RUBY_PATH_NAME_LENGTH &&
	    WALKER_WORD(walk->word) == RUBY_PATH_NAME_START)
		walk->path_id = id;
	return id == walk->path_id;
}

/* A shape adds one variable to its parent's. */
DWPROF_INLINE int ruby_read_variable(const struct dwprof_thread *thread, struct ruby_walk *walk)
{
	__u64 id, place;

	if (!walk->variables_left--)
		return ruby_name_owner(thread, walk, 0);
	if (WALKER_OFFSET(vm_shapes)) {
		WALKER_READ_STRUCT(walk->shapes + walk->shape * WALKER_OFFSET(shape_size),
				   WALKER_OFFSET(shape_size));
		if (!(__u32)WALKER_MEMBER(shape_count))
			return ruby_name_owner(thread, walk, 0);
		id = WALKER_MEMBER(shape_name);
		place = walk->variables + ((__u32)WALKER_MEMBER(shape_count) - 1) * sizeof(__u64);
		walk->shape = (__u32)WALKER_MEMBER(shape_parent);
	} else {
		id = WALKER_WORD(walk->variables + sizeof(__u64));
		place = walk->variables + 2 * sizeof(__u64);
		walk->variables += RUBY_TABLE_ENTRY_SIZE;
	}
	if (!ruby_is_wanted(thread, walk, id))
		return RUBY_READ_VARIABLE;
	return ruby_take_variable(thread, walk, WALKER_WORD(place));
}
