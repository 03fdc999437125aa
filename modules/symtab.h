/*
 * An image's named functions by address: from its symbol tables, those of its debug file or its
 * .gnu_debugdata, and its PLT, whose stubs are called "name@plt".
 */
#pragma once

#include "modules/image.h"

/* Which set of instructions a function of 32-bit ARM is in. Only a symbol of a function says. */
enum symtab_mode {
	SYMTAB_MODE_UNKNOWN,
	SYMTAB_MODE_ARM,
	SYMTAB_MODE_THUMB,
};

struct symtab_function {
	uint64_t start;
	uint64_t end;
	const char *name; /* without a version, unless it is to be as perf shows it */
	bool is_label;	  /* it has no size, so the code before it may run on into it */
	uint8_t mode;	  /* enum symtab_mode */
};

/*
 * Gives the function that holds @address, which lives as long as the image; or NULL. The first call
 * reads the tables.
 */
MUST_CHECK struct error *symtab_find(struct image *image, uint64_t address,
				     const struct symtab_function **function);

struct symtab_name {
	const char *name; /* it lives as long as the image */
	uint8_t binding;  /* such as STB_WEAK */
	bool is_old_version;
	uint8_t mode; /* enum symtab_mode */

	/* Where symtab.c reads the name, when it is first needed. */
	uint8_t table;
	uint32_t st_name;
};

typedef VECTOR(struct symtab_name) symtab_names;

/* Fills @names with those at @start, without versions, the public one first. Some come twice. */
MUST_CHECK struct error *symtab_list_names(struct image *image, uint64_t start,
					   symtab_names *names);

/* Whether the image and the available files have only the symbols that the dynamic linker needs. */
MUST_CHECK struct error *symtab_is_stripped(struct image *image, bool *is_stripped);

/* Whether any of those files has a .symtab. */
MUST_CHECK struct error *symtab_has_full_table(struct image *image, bool *has_full_table);
