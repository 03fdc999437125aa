#include "cli/remote/launch.h"

#include <sys/eventfd.h>

#include "cli/remote/android.h"
#include "cli/stop.h"
#include "core/text.h"

#define LAUNCHER_INTENT "-a android.intent.action.MAIN -c android.intent.category.LAUNCHER"
#define COMPONENT_LABEL "component="

/*
 * The intent is in the script's arguments. force-stop returns before the processes have gone, and
 * leaves those of the device's other users, so the wait has a limit.
 */
#define FIND_AND_STOP                                                         \
	"command -v am >/dev/null || exit 0; echo android; "                  \
	"c=$(cmd package resolve-activity --brief \"$@\" | tail -n 1); "      \
	"case $c in \"$p\"/*) ;; *) exit 0 ;; esac; "                         \
	"am force-stop --user current \"$p\" >&2 || exit; "                   \
	"n=0; while app_runs && [ $((n += 1)) -lt 20 ]; do sleep 0.1; done; " \
	"echo \"" COMPONENT_LABEL "$c\""

void launch_deinit(struct launch *launch)
{
	error_free(launch_finish(launch));
	link_deinit(&launch->link);
	buffer_deinit(&launch->script);
}

static struct error *refuse(const struct launch *launch, const char *activity,
			    struct buffer *answer)
{
	if (!link_answer_has(answer, "android"))
		return error_new(ENOTSUP, "--launch starts an Android app, and `am` is not in "
					  "PATH\nTo record on a device, add --adb.");
	if (*activity)
		return error_new(ENOENT, "%s has no activity %s, or is not installed",
				 launch->package, activity);
	return error_new(ENOENT,
			 "%s has no activity for the launcher, or is not installed\n"
			 "Name one, as in --launch=.MainActivity.",
			 launch->package);
}

struct error *launch_prepare(struct launch *launch, const struct remote_options *device,
			     const char *package, const char *activity)
{
	CLEANUP(buffer_deinit) struct buffer script = { 0 }, answer = { 0 };
	char *component;

	if (!activity)
		return NULL;
	*launch = (struct launch){ .link.options = device, .package = package };
	android_add_app_definitions(&script, package);
	buffer_text(&script, *activity ? "set -- -n \"$p\"/" : "set -- " LAUNCHER_INTENT " \"$p\"");
	if (*activity)
		text_quote_for_shell(&script, activity);
	buffer_text(&script, "; " FIND_AND_STOP);
	TRY(link_ask(&launch->link, buffer_string(&script), -1, &answer));
	component = strstr(buffer_string(&answer), COMPONENT_LABEL);
	if (!component)
		return refuse(launch, activity, &answer);
	component += strlen(COMPONENT_LABEL);
	component[strcspn(component, "\n")] = '\0';
	buffer_printf(&launch->script, "am start %s -n ", *activity ? "" : LAUNCHER_INTENT);
	text_quote_for_shell(&launch->script, component);
	buffer_text(&launch->script, " 2>&1 || echo Error");
	TRY_ALLOC(!launch->script.failed);
	return NULL;
}

/* For most failures, am only prints a line and exits with 0. */
static struct error *start_app(struct launch *launch)
{
	CLEANUP(buffer_deinit) struct buffer answer = { 0 };
	const char *text;

	TRY(link_ask(&launch->link, buffer_string(&launch->script), -1, &answer));
	text = buffer_string(&answer);
	if (text_starts_with(text, "Error") || strstr(text, "\nError"))
		return error_new(EIO, "am says:\n%s", text);
	return NULL;
}

static void *run(void *argument)
{
	struct launch *launch = argument;
	OWNED(error_free) struct error *error = start_app(launch);

	/* Ctrl-C reaches adb too. */
	if (!error || stop_is_signalled)
		return NULL;
	eventfd_write(launch->stop_fd, 1);
	return error_wrap(TAKE(error), "cannot start %s", launch->package);
}

struct error *launch_begin(struct launch *launch, int stop_fd)
{
	int code;

	if (!launch->script.size || launch->has_thread)
		return NULL;
	launch->stop_fd = stop_fd;
	code = pthread_create(&launch->thread, NULL, run, launch);
	launch->has_thread = !code;
	return code ? error_system(code, "cannot start a thread") : NULL;
}

struct error *launch_finish(struct launch *launch)
{
	void *error = NULL;

	if (launch->has_thread)
		pthread_join(launch->thread, &error);
	launch->has_thread = false;
	return error;
}
