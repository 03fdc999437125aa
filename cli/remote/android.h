/* Finds the highest rights that an Android device gives: root's, an app's, or the shell's. */
#pragma once

#include "cli/remote/link.h"

#define ANDROID_PROFILEABLE_ADVICE                                                                \
	"Add <profileable android:shell=\"true\"/> inside <application> in AndroidManifest.xml, " \
	"and install it again."

enum android_access {
	ANDROID_ROOT,
	ANDROID_APP,
	ANDROID_SHELL,
	ANDROID_PROFILEABLE,	   /* the shell's, and the app admits the system's simpleperf */
	ANDROID_MAYBE_PROFILEABLE, /* before Android 12, only a try can tell */
};

static inline bool android_needs_simpleperf(enum android_access access)
{
	return access == ANDROID_PROFILEABLE || access == ANDROID_MAYBE_PROFILEABLE;
}

/* Sets up @link to run scripts with those rights. @app may be NULL. */
MUST_CHECK struct error *android_prepare(struct link *link, const char *app, bool is_quiet,
					 enum android_access *access);

/* Adds to a @script the variable p, which is the @package, and the test app_runs. */
void android_add_app_definitions(struct buffer *script, const char *package);
