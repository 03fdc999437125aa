/* The features that a kernel may lack, and what each costs. They are probed: no version tells. */
#pragma once

enum support {
	SUPPORT_MISSING,
	SUPPORT_PRESENT,
	SUPPORT_UNKNOWN, /* this user may not find out */
};

struct kernel_support {
	const char *name;
	enum support (*probe)(void);
	const char *needs;
	const char *cost; /* of doing without */
};

/* The last has no name. */
extern const struct kernel_support kernel_support_list[];
