/* The versions of PHP that are known. Their 64-bit builds have one layout on every machine. */
#pragma once

#include "core/base.h"
#include "runtimes/php/walker.h"

/* The size of a zend_module_entry, with which each begins. Its API number is the next word. */
#define PHP_MODULE_ENTRY_SIZE 168

struct php_version {
	uint16_t major, minor;
	uint32_t api; /* ZEND_MODULE_API_NO, which changes whenever the structs do */
	struct php_layout layout;
};

/* From the oldest to the newest, and then one of zeros. */
extern const struct php_version php_versions[];
