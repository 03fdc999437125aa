#include "modules/jit/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "core/clock.h"
#include "modules/file.h"

/* Names from a map can wait, so a huge one is read between samples, this much at a time. */
#define MAP_BYTES_AT_ONCE (2 * MIB)

/* For the rounding of a process's start, and small steps of the wall clock. */
#define SLACK_S 3

/* A record that is written at once reaches the file within this. */
#define PROMPT_NS (50 * NS_PER_MS)

/* A daemon forks twice. Beyond this many ancestors, a child goes without their names. */
#define MAX_ANCESTORS 8

enum note {
	NOTE_STALE,
	NOTE_BAD_LINES,
	NOTE_DAMAGE,
	NOTE_CYCLES,
	NOTE_SKIPPED_OBJECTS,
};

struct jit *jit_new(struct jit *parent, uint64_t fork_ns, struct notes *notes)
{
	struct jit *jit = calloc(1, sizeof(*jit));
	unsigned ancestors = 0;

	if (!jit)
		return NULL;
	for (const struct jit *each = parent; each; each = each->parent)
		ancestors++;
	*jit = (struct jit){ .references = 1, .notes = notes, .fork_ns = fork_ns };
	if (parent && ancestors <= MAX_ANCESTORS)
		jit->parent = jit_hold(parent);
	return jit;
}

struct jit *jit_hold(struct jit *jit)
{
	jit->references++;
	return jit;
}

void jit_release(struct jit *jit)
{
	while (jit && !--jit->references) {
		struct jit *parent = jit->parent;

		jit_origin_free(jit->origin);
		perf_map_deinit(&jit->map);
		vector_deinit(&jit->map_times_ns);
		log_file_close(&jit->map_file);
		jitdump_deinit(&jit->dump);
		log_file_close(&jit->dump_file);
		free(jit->dump_path);
		debug_index_deinit(&jit->objects);
		free(jit);
		jit = parent;
	}
}

static bool open_if_trusted(const struct jit *jit, struct log_file *log, int located,
			    const struct stat *status, const char *path)
{
	if (!jit_origin_trusts(jit->origin, status)) {
		notes_add(jit->notes,
			  "%s is ignored: it belongs to user %u, who is neither root nor the user "
			  "of process %u",
			  path, status->st_uid, jit->origin->pid);
		return false;
	}
	if (!log_file_open(log, located)) {
		notes_add(jit->notes, "generated code has no names from %s: %s", path,
			  strerror(errno));
		return false;
	}
	if ((uint64_t)status->st_size > LOG_FILE_MAX_BYTES)
		notes_add(jit->notes, "only the first 4 GiB of %s are read", path);
	return true;
}

static bool is_same_file(const struct log_file *log, const struct stat *status)
{
	return log->is_open && log->status.st_ino == status->st_ino &&
	       log->status.st_dev == status->st_dev;
}

static void restart_dump(struct jit *jit)
{
	jitdump_deinit(&jit->dump);
	jit->pieces_passed = 0;
	jit->revision++;
}

struct error *jit_open_dump(struct jit *jit, int located, const char *path)
{
	OWNED(free) char *copy = strdup(path);
	struct stat status;

	TRY_ALLOC(copy);
	if (fstat(located, &status) != 0 || is_same_file(&jit->dump_file, &status) ||
	    !open_if_trusted(jit, &jit->dump_file, located, &status, path))
		return NULL;
	restart_dump(jit);
	free(jit->dump_path);
	jit->dump_path = TAKE(copy);
	jit->read_ns = 0;
	return NULL;
}

/* Process ids are used again, and nobody clears /tmp. */
static bool is_of_another_process(const struct jit *jit, int located, const struct stat *status)
{
	struct statx times;

	if (status->st_mtime + SLACK_S < jit->origin->start_s)
		return true;
	return jit->origin->end_s && statx(located, "", AT_EMPTY_PATH, STATX_BTIME, &times) == 0 &&
	       (times.stx_mask & STATX_BTIME) && times.stx_btime.tv_sec > jit->origin->end_s;
}

static bool is_refused(const struct jit *jit, const struct stat *status)
{
	const struct stat *refused = &jit->refused_map;

	return status->st_ino == refused->st_ino && status->st_uid == refused->st_uid &&
	       status->st_mode == refused->st_mode;
}

/* Returns whether there is a new file. One that has been removed is still read. */
static bool find_map(struct jit *jit)
{
	OWNED(close) int early = take_fd(&jit->origin->map);
	struct stat status;
	OWNED(close) int located = jit_origin_locate_map(jit->origin, &status);
	char path[JIT_MAP_PATH_SIZE];

	if (located < 0 && early >= 0 && fstat(early, &status) == 0)
		located = take_fd(&early);
	if (located < 0 || is_same_file(&jit->map_file, &status))
		return false;
	jit->is_map_stale = is_of_another_process(jit, located, &status);
	if (jit->is_map_stale || is_refused(jit, &status))
		return false;
	if (open_if_trusted(jit, &jit->map_file, located, &status,
			    jit_origin_map_path(jit->origin, path)))
		return true;
	jit->refused_map = status;
	return false;
}

/* What is new was written after the last reading, and by the file's date. */
static struct error *date_map(struct jit *jit)
{
	const struct stat *status = &jit->map_file.status;
	uint64_t date_ns = status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec;
	uint64_t age_ns = excess(clock_ns(CLOCK_REALTIME), date_ns);
	uint64_t latest_ns = MAX(excess(clock_ns(CLOCK_MONOTONIC), age_ns), jit->read_ns);

	if (!jit->is_followed || jit->map.offset < jit->map.write.end ||
	    jit->map.offset >= (uint64_t)status->st_size)
		return NULL;
	jit->map.write = (struct perf_map_write){ jit->read_ns, latest_ns, status->st_size };
	TRY_ALLOC(vector_push(&jit->map_times_ns, jit->read_ns) &&
		  vector_push(&jit->map_times_ns, latest_ns));
	return NULL;
}

static struct error *read_map(struct jit *jit, uint64_t most_bytes, uint8_t *room)
{
	struct cursor bytes;

	if (find_map(jit) || log_file_refresh(&jit->map_file)) {
		perf_map_deinit(&jit->map);
		jit->revision++;
	}
	TRY(date_map(jit));
	for (uint64_t done = 0;
	     done < most_bytes && (bytes = log_file_read(&jit->map_file, room)).size;
	     done += bytes.size) {
		TRY(perf_map_parse(&jit->map, bytes));
		jit->revision++;
	}
	return NULL;
}

static struct error *read_dump(struct jit *jit, uint8_t *room)
{
	const struct jitdump *dump = &jit->dump;
	struct cursor bytes;
	size_t known;

	if (log_file_refresh(&jit->dump_file))
		restart_dump(jit);
	known = dump->times_ns.count;
	while (!dump->damage && (bytes = log_file_read(&jit->dump_file, room)).size) {
		TRY(jitdump_parse(&jit->dump, bytes));
		jit->revision++;
	}
	if (known < dump->times_ns.count && !dump->lacks_times)
		jit->has_been_late |= dump->times_ns.items[known] + PROMPT_NS < jit->read_ns;
	return NULL;
}

static struct error *read_files(struct jit *jit, uint64_t time_ns, uint64_t most_map_bytes)
{
	for (; jit; jit = jit->parent) {
		uint8_t room[LOG_FILE_PIECE_SIZE];
		uint64_t now_ns;

		if (!jit->origin || jit->read_ns > time_ns)
			continue;
		now_ns = clock_ns(CLOCK_MONOTONIC);
		TRY(read_dump(jit, room));
		TRY(read_map(jit, most_map_bytes, room));
		jit->read_ns = now_ns;
	}
	return NULL;
}

struct error *jit_catch_up(struct jit *jit, uint64_t time_ns)
{
	jit->is_followed = true;
	return read_files(jit, time_ns, MAP_BYTES_AT_ONCE);
}

struct error *jit_read_all(struct jit *jit)
{
	return read_files(jit, UINT64_MAX, UINT64_MAX);
}

static bool is_first(struct jit *jit, enum note note)
{
	bool was_given = jit->notes_given & BIT(note);

	jit->notes_given |= BIT(note);
	return !was_given;
}

void jit_add_notes(struct jit *jit)
{
	char path[JIT_MAP_PATH_SIZE];

	if (!jit->origin)
		return;
	jit_origin_map_path(jit->origin, path);
	if (jit->is_map_stale && !jit->dump_file.is_open && is_first(jit, NOTE_STALE))
		notes_add(jit->notes, "%s is ignored: by its date, it is another process's", path);
	if (jit->map.bad_line_count && is_first(jit, NOTE_BAD_LINES))
		notes_add(jit->notes,
			  "%s: skipped %" PRIu64 " of its lines, which are not \"START SIZE NAME\"",
			  path, jit->map.bad_line_count);
	if (jit->dump.damage && is_first(jit, NOTE_DAMAGE))
		notes_add(jit->notes, "%s is ignored from byte %" PRIu64 " on: %s", jit->dump_path,
			  jit->dump.offset, jit->dump.damage);
	if (jit->dump.lacks_times && is_first(jit, NOTE_CYCLES))
		notes_add(jit->notes,
			  "%s counts time in cycles, so each address has the last name that it "
			  "gives: unset JITDUMP_USE_ARCH_TIMESTAMP",
			  jit->dump_path);
}

/* Leaves @jit at the one whose file has the code. */
static const struct jit_code *find(const struct jit **jit, uint64_t address, uint64_t time_ns)
{
	for (; *jit; *jit = (*jit)->parent) {
		const struct jit_code *code =
			code_list_find(&(*jit)->dump.list, address, time_ns)
				?: perf_map_find(&(*jit)->map, address, time_ns);

		if (code)
			return code;
		time_ns = MIN(time_ns, (*jit)->fork_ns);
	}
	return NULL;
}

const struct jit_code *jit_find(const struct jit *jit, uint64_t address, uint64_t time_ns)
{
	return find(&jit, address, time_ns);
}

struct error *jit_take_news(struct jit *jit, struct debug_news *news, uint64_t time_ns,
			    bool wants_lines)
{
	jit->has_own_objects = true;
	TRY(debug_index_update(&jit->objects, news, time_ns, wants_lines));
	if (jit->objects.skipped_count && is_first(jit, NOTE_SKIPPED_OBJECTS))
		notes_add(jit->notes,
			  "some generated code of process %u has no names: it announces more "
			  "through gdb's JIT interface than is read",
			  news->pid);
	return NULL;
}

const struct debug_function *jit_find_function(const struct jit *jit, uint64_t address,
					       uint64_t time_ns)
{
	for (; jit && !jit->has_own_objects; jit = jit->parent)
		time_ns = MIN(time_ns, jit->fork_ns);
	return jit ? debug_index_find(&jit->objects, address, time_ns) : NULL;
}

uint64_t jit_revision(const struct jit *jit)
{
	uint64_t sum = 0;

	for (; jit; jit = jit->parent)
		sum += jit->revision;
	return sum;
}

static void pass_map_times(struct jit *jit, uint64_t time_ns)
{
	size_t kept = 0;

	vector_for_each(each, &jit->map_times_ns) {
		if (*each > time_ns)
			jit->map_times_ns.items[kept++] = *each;
	}
	jit->epoch += kept < jit->map_times_ns.count;
	jit->map_times_ns.count = kept;
}

bool jit_pass_time(struct jit *jit, uint64_t time_ns)
{
	size_t before = jit->pieces_passed;

	pass_map_times(jit, time_ns);
	while (jit->pieces_passed < jit->dump.times_ns.count &&
	       jit->dump.times_ns.items[jit->pieces_passed] <= time_ns)
		jit->pieces_passed++;
	jit->epoch += jit->pieces_passed > before;
	return jit->pieces_passed > before || time_ns < jit->objects.replaced_ns;
}

/* A buffer is flushed when it is full, which is mostly within a record. */
bool jit_lags(const struct jit *jit)
{
	return jit->dump_file.is_open && !jit->dump.damage &&
	       (jit->has_been_late || !jit->dump.has_header || jit->dump.rest.size);
}

size_t jit_read_code(const struct jit *jit, uint64_t address, uint64_t time_ns, void *to,
		     size_t size)
{
	const struct jit_code *code = find(&jit, address, time_ns);
	uint64_t offset;

	if (!code || !code->details || !code->details->code_file_offset)
		return 0;
	offset = address - code->start;
	return file_read_at(jit->dump_file.fd, code->details->code_file_offset + offset, to,
			    MIN(size, code->size - offset));
}
