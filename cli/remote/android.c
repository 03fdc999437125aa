/* It gains an app's rights as simpleperf does: see RunInAppContext() in its environment.cpp. */
#include "cli/remote/android.h"

#include <errno.h>
#include <inttypes.h>

#include "cli/cli.h"
#include "core/text.h"

/* Each user has a folder, since dwprof may run as root one time and as the shell the next. */
#define SHELL_FOLDER "\"${TMPDIR:-/data/local/tmp}/dwprof-$(id -u)\""
/* run-as starts in the app's data folder, and may not run a file from the shell's. */
#define APP_FOLDER "code_cache/dwprof"

#define SURVEY                                                          \
	"echo uid=$(id -u); echo debuggable=$(getprop ro.debuggable); " \
	"echo harden=$(getprop security.perf_harden); "                 \
	"command -v su >/dev/null && echo su; true"

/*
 * The device's own shell puts the property back, so a cut cable cannot leave it off. init needs a
 * moment to act on it, on those kernels where it lowers perf_event_paranoid from 3.
 */
#define LIFT_HARDENING                                                           \
	"trap 'setprop security.perf_harden 1' EXIT; trap : HUP INT TERM PIPE; " \
	"setprop security.perf_harden 0; "                                       \
	"[ \"$(cat /proc/sys/kernel/perf_event_paranoid)\" -lt 3 ] 2>/dev/null || sleep 1; "

#define APP_RUNS \
	"app_runs() { { ps -A -o NAME | cut -d: -f1 | grep -qxF -e \"$p\"; } 2>/dev/null; }; "

/* --user is left out for the device's owner, since the oldest run-as lack it. */
#define SURVEY_APP                                                                               \
	"u=$(am get-current-user 2>/dev/null); [ \"$u\" -gt 0 ] 2>/dev/null || u=; "             \
	"if run-as \"$p\" ${u:+--user $u} true 2>/dev/null; then echo \"user=$u\"; "             \
	"else pm path ${u:+--user $u} \"$p\" 2>/dev/null | grep -q package: && echo installed; " \
	"command -v simpleperf_app_runner >/dev/null && echo has_runner && "                     \
	"simpleperf_app_runner \"$p\" --show-app-type 2>/dev/null; fi; true"

void android_add_app_definitions(struct buffer *script, const char *package)
{
	buffer_text(script, "p=");
	text_quote_for_shell(script, package);
	buffer_text(script, "; " APP_RUNS);
}

static struct error *survey_device(const struct link *link, struct buffer *survey)
{
	struct error *error = link_ask(link, SURVEY, -1, survey);

	if (!error || error->code == ENOMEM)
		return error;
	error_free(error);
	return error_new(ENODEV,
			 "cannot reach %s with adb\n"
			 "`adb devices` must list it as \"device\"; choose one of several "
			 "with --adb=SERIAL.",
			 link_name(link));
}

/* adbd restarts, and may still be listed for a moment before it goes. */
static struct error *restart_as_root(const struct link *link, bool is_quiet, struct buffer *survey)
{
	OWNED(error_free) struct error *refusal = NULL;

	if (!is_quiet)
		cli_say("restarting adbd as root; `adb unroot` undoes that");
	refusal = link_adb(link, "root");
	TRY(link_adb(link, "wait-for-device"));
	error_free(link_ask(link, SURVEY, -1, survey));
	if (link_answer_has(survey, "uid=0"))
		return NULL;
	sleep(1);
	TRY(link_adb(link, "wait-for-device"));
	return survey_device(link, survey);
}

/* The su of rooting tools takes -c, and Android's own takes a user and a command. */
static bool try_su(struct link *link)
{
	static const char *const forms[] = { "su -c", "su 0 sh -c" };
	CLEANUP(buffer_deinit) struct buffer answer = { 0 }, script = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		script.size = 0;
		buffer_printf(&script, "%s 'id -u' 2>/dev/null", forms[i]);
		error_free(link_ask(link, buffer_string(&script), -1, &answer));
		if (link_answer_has(&answer, "0")) {
			buffer_text(&link->shell, forms[i]);
			return true;
		}
	}
	return false;
}

/* For an app that run-as refuses. simpleperf_app_runner came with Android 10. */
static struct error *judge_release_app(const struct link *link, const char *app,
				       struct buffer *answer, enum android_access *access)
{
	if (!link_answer_has(answer, "installed"))
		return error_new(ENOENT,
				 "%s is not installed on %s\n"
				 "`adb shell pm list packages` lists what is.",
				 app, link_name(link));
	if (!link_answer_has(answer, "has_runner"))
		return error_new(EACCES,
				 "%s is not debuggable, and %s is too old for profileable apps\n"
				 "Install a build with android:debuggable=\"true\".",
				 app, link_name(link));
	if (link_answer_has(answer, "non_profileable"))
		return error_new(EACCES,
				 "%s is neither debuggable nor profileable, and %s gives no "
				 "root\n" ANDROID_PROFILEABLE_ADVICE,
				 app, link_name(link));
	*access = link_answer_has(answer, "profileable") ? ANDROID_PROFILEABLE
							 : ANDROID_MAYBE_PROFILEABLE;
	return NULL;
}

static struct error *enter_app(struct link *link, const char *app, enum android_access *access)
{
	CLEANUP(buffer_deinit) struct buffer script = { 0 }, answer = { 0 };
	const char *found;
	uint32_t user;

	android_add_app_definitions(&script, app);
	buffer_text(&script, SURVEY_APP);
	TRY(link_ask(link, buffer_string(&script), -1, &answer));
	found = strstr(buffer_string(&answer), "user=");
	if (!found)
		return judge_release_app(link, app, &answer, access);
	user = strtoul(found + strlen("user="), NULL, 10);
	buffer_text(&link->shell, "run-as ");
	text_quote_for_shell(&link->shell, app);
	if (user)
		buffer_printf(&link->shell, " --user %" PRIu32, user);
	buffer_text(&link->shell, " sh -c");
	link->folder = APP_FOLDER;
	*access = ANDROID_APP;
	return NULL;
}

struct error *android_prepare(struct link *link, const char *app, bool is_quiet,
			      enum android_access *access)
{
	CLEANUP(buffer_deinit) struct buffer survey = { 0 };
	bool may_ask = !link->options->no_root;

	link->folder = SHELL_FOLDER;
	TRY(survey_device(link, &survey));
	if (may_ask && !link_answer_has(&survey, "uid=0") &&
	    link_answer_has(&survey, "debuggable=1"))
		TRY(restart_as_root(link, is_quiet, &survey));
	*access = ANDROID_ROOT;
	if (link_answer_has(&survey, "uid=0") ||
	    (may_ask && link_answer_has(&survey, "su") && try_su(link)))
		return NULL;
	*access = ANDROID_SHELL;
	if (app)
		TRY(enter_app(link, app, access));
	if (*access != ANDROID_APP)
		buffer_text(&link->shell, "sh -c"); /* not with exec, which would drop the traps */
	if (link_answer_has(&survey, "harden=1"))
		link->prologue = LIFT_HARDENING;
	return NULL;
}
