#include "lib/handle.h"

#include <errno.h>

#include "core/text.h"
#include "sampler/targets/targets.h"
#include "symbols/kallsyms.h"

#define DEFAULT_HISTORY_MS 10000
#define MAX_PENDING_NOTES_BYTES (64 * KIB)

/* No struct will grow this large, so a larger @sz was never set. */
#define MAX_STRUCT_BYTES (4 * KIB)

struct error *handle_read_struct(void *to, size_t size, const void *from, const char *name)
{
	size_t given = from ? *(const size_t *)from : 0;

	memset(to, 0, size);
	if (!from)
		return NULL;
	if (given < sizeof(given) || given > MAX_STRUCT_BYTES)
		return error_new(EINVAL,
				 "the sz of a struct %s is %zu: set it to the struct's size", name,
				 given);
	for (size_t i = size; i < given; i++) {
		if (((const uint8_t *)from)[i])
			return error_new(EINVAL,
					 "a struct %s uses a field that libdwprof " DWPROF_VERSION
					 " does not have",
					 name);
	}
	memcpy(to, from, MIN(size, given));
	return NULL;
}

static void keep_note(struct notes *notes, const char *text)
{
	struct dwprof *dw = container_of(notes, struct dwprof, notes);

	pthread_mutex_lock(&dw->notes_lock);
	if (dw->opts.note && dw->pending_notes.size < MAX_PENDING_NOTES_BYTES)
		buffer_add(&dw->pending_notes, text, strlen(text) + 1);
	pthread_mutex_unlock(&dw->notes_lock);
}

static void hand_over_notes(struct dwprof *dw)
{
	CLEANUP(buffer_deinit) struct buffer notes;

	pthread_mutex_lock(&dw->notes_lock);
	notes = dw->pending_notes;
	dw->pending_notes = (struct buffer){ 0 };
	pthread_mutex_unlock(&dw->notes_lock);
	for (size_t at = 0; at < notes.size; at += strlen((char *)notes.bytes + at) + 1)
		dw->opts.note(dw->opts.note_context, (char *)notes.bytes + at);
}

int handle_finish(struct dwprof *dw, struct error *error)
{
	hand_over_notes(dw);
	if (!error)
		return 0;
	error_free(dw->error);
	dw->error = error;
	errno = error->code;
	return -error->code;
}

int handle_missing(void)
{
	errno = EINVAL;
	return -EINVAL;
}

static struct error *take_result(struct stage *stage, struct event *event)
{
	if (event->type != EVENT_SAMPLE)
		return NULL;
	return result_set(&container_of(stage, struct dwprof, sink)->result, event);
}

static struct error *parse_languages(const char *list, uint32_t *mask)
{
	for (const char *word = list; word && *word; word += *word == ',') {
		size_t length = strcspn(word, ",");
		uint32_t found = 0;

		for (uint8_t number = 0; number < LANGUAGE_LIMIT; number++) {
			const struct language *language = language_find(number);

			if (language && text_list_has(language->word, word, length))
				found = BIT(number);
		}
		if (!found)
			return error_new(EINVAL, "'%s' has a language that is not known", list);
		*mask |= found;
		word += length;
	}
	return NULL;
}

static struct error *set_options(struct dwprof *dw, const struct dwprof_opts *given)
{
	struct dwprof_opts opts;

	TRY(handle_read_struct(&opts, sizeof(opts), given, "dwprof_opts"));
	if (opts.flags & ~(uint64_t)(DWPROF_NO_LINES | DWPROF_DEBUGINFOD) ||
	    opts.max_depth > STACK_MAX_DEPTH)
		return error_new(EINVAL, "the options have an unknown flag, or too large a depth");
	TRY(parse_languages(opts.only_languages, &dw->languages.only));
	TRY(parse_languages(opts.no_languages, &dw->languages.hidden));
	opts.max_depth = opts.max_depth ?: STACK_DEFAULT_MAX_DEPTH;
	opts.history_ms = opts.history_ms ?: DEFAULT_HISTORY_MS;
	TRY_ALLOC(!opts.symfs || (opts.symfs = strdup(opts.symfs)));
	dw->opts = opts;
	dw->result.omits_lines = opts.flags & DWPROF_NO_LINES;
	return NULL;
}

static struct error *start_resolver(struct dwprof *dw)
{
	const struct pipeline_options options = {
		.max_stack = dw->opts.max_depth,
		.history_ns = dw->opts.history_ms * NS_PER_MS,
		.languages.hidden = dw->languages.hidden,
		.demangle = true,
		.lines = dw->result.omits_lines ? LINES_NEVER : LINES_AT_ONCE,
		.kallsyms_path = KALLSYMS_LIVE_PATH,
		.search = { .symfs = dw->opts.symfs,
			    .notes = &dw->notes,
			    .may_download = dw->opts.flags & DWPROF_DEBUGINFOD },
	};

	return resolver_new(&options, &dw->sink, &dw->resolver);
}

struct dwprof *dwprof_new(const struct dwprof_opts *opts)
{
	struct dwprof *dw = malloc(sizeof(*dw));
	struct error *error;
	int code;

	if (!dw)
		return NULL;
	*dw = (struct dwprof){ .sink.take = take_result,
			       .pid_namespace = targets_pid_namespace(),
			       .notes.emit = keep_note,
			       .notes_lock = PTHREAD_MUTEX_INITIALIZER };
	error = set_options(dw, opts) ?: start_resolver(dw);
	if (!error)
		return dw;
	code = error->code;
	error_free(error);
	dwprof_free(dw);
	errno = code;
	return NULL;
}

void dwprof_free(struct dwprof *dw)
{
	if (!dw)
		return;
	resolver_free_cleanup(&dw->resolver);
	result_deinit(&dw->result);
	buffer_deinit(&dw->aligned);
	buffer_deinit(&dw->pending_notes);
	error_free(dw->error);
	free((char *)dw->opts.symfs);
	free(dw);
}

const char *dwprof_error(const struct dwprof *dw)
{
	if (!dw)
		return "there is no handle";
	return dw->error ? dw->error->message : "";
}
