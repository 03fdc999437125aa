/* Fuzz targets for the files that the readers take. Each goes all the way to some output. */
#include <fcntl.h>
#include <zstd.h>

#include "formats/perf_data/writer.h"
#include "formats/recording.h"
#include "formats/recording/layout.h"
#include "formats/script.h"
#include "pipeline/address_stage.h"
#include "pipeline/replay/replay.h"
#include "report/info.h"
#include "report/view_format.h"
#include "tests/fuzz/targets.h"

enum sink {
	SINK_SCRIPT,
	SINK_VIEW,
	SINK_RECORDING,
	SINK_PERF_DATA,
	SINK_COUNT,
};

static struct error *view(const struct replay_options *replay, size_t choice,
			  struct catalog *catalog, struct output *output)
{
	OWNED(stage_free) struct stage *summary = summary_stage_new();
	OWNED(stage_free)
	struct stage *profile =
		profile_stage_new(catalog, &(struct profile_options){ .keep_moments = true });
	CLEANUP(buffer_deinit) struct buffer info = { 0 };
	size_t format_count = 1;

	TRY_ALLOC(summary && profile);
	summary->next = profile;
	TRY(replay_run(replay, catalog, summary));
	info_text(summary, &info);
	info_json(summary_of(summary), &info);
	while (view_formats[format_count].name)
		format_count++;
	return view_formats[choice % format_count].write(
		&(struct view){ profile_of(profile), summary, &VIEW_OPTIONS_DEFAULT, "",
				&fuzz_notes },
		output);
}

static struct stage *writer_new(enum sink sink, struct output *output)
{
	struct script_options script = { .inlines = SCRIPT_INLINES_ALL,
					 .shows_header = true,
					 .shows_losses = true,
					 .notes = &fuzz_notes };

	if (sink == SINK_RECORDING)
		return recording_writer_new(output, false);
	if (sink == SINK_PERF_DATA)
		return perf_writer_new(output, &(struct perf_writer_options){ true, &fuzz_notes });
	for (size_t i = 0; i < ARRAY_SIZE(script.fields.by_type); i++)
		script.fields.by_type[i].added = SCRIPT_SRCLINE | SCRIPT_METHOD;
	return script_writer_new(output, &script);
}

/* @choice picks the output. */
static struct error *read_profile(struct cursor contents, size_t choice)
{
	enum sink sink = choice % SINK_COUNT;
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_of(contents);
	const struct replay_options replay = { .path = file.path,
					       .kallsyms_path = "/dev/null",
					       .demangle = true,
					       .source_lines = true,
					       .names_first = sink == SINK_SCRIPT,
					       .joins_wakers = sink == SINK_VIEW,
					       .stays_offline = true,
					       .notes = &fuzz_notes };
	OWNED(close) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	CLEANUP(output_deinit) struct output output = { nowhere, "nowhere" };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	OWNED(stage_free) struct stage *addresses = address_stage_new(STACK_MAX_DEPTH);
	OWNED(stage_free) struct stage *writer = NULL;

	if (sink == SINK_VIEW)
		return view(&replay, choice / SINK_COUNT, &catalog, &output);
	writer = writer_new(sink, &output);
	TRY_ALLOC(addresses && writer);
	addresses->next = writer;
	return replay_run(&replay, &catalog, addresses);
}

/* Any file, as it is. */
struct error *fuzz_profile(struct cursor input)
{
	return read_profile(input, input.size);
}

static void add_chunk(struct buffer *file, const uint8_t *records, size_t size)
{
	static ZSTD_CCtx *zstd;
	size_t bound = ZSTD_compressBound(size);
	uint8_t *room = buffer_room(file, bound);

	zstd = zstd ? zstd : ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, true);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_minCLevel());
	file->size += ZSTD_compress2(zstd, room, bound, records, size);
}

/* A whole file; or else records as `zstd -d` gives them, which get chunks and checksums here. */
struct error *fuzz_recording(struct cursor input)
{
	CLEANUP(buffer_deinit) struct buffer file = { 0 };
	size_t start = 0;

	if (recording_has_magic(input))
		return fuzz_profile(input);
	buffer_add(&file, RECORDING_SIGNATURE, RECORDING_SIGNATURE_SIZE);
	buffer_uint(&file, RECORDING_VERSION, 2);
	while (cursor_left(&input)) {
		size_t at = input.position;

		if (cursor_varint(&input) == RECORD_CHUNK && at > start) {
			add_chunk(&file, input.bytes + start, at - start);
			start = at;
		}
		cursor_skip(&input, cursor_varint(&input));
	}
	add_chunk(&file, input.bytes + start, input.size - start);
	return read_profile(cursor_over(file.bytes, file.size), input.size);
}

/* A format, a NUL, and a payload. */
struct error *fuzz_tracepoint(struct cursor input)
{
	OWNED(tracepoint_free) struct tracepoint *tracepoint = NULL;
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	TRY(tracepoint_new(cursor_string(&input), NULL, &tracepoint));
	return tracepoint_print(tracepoint, &text, input.bytes + input.position,
				cursor_left(&input));
}
