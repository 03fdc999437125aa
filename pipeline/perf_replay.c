#include "pipeline/perf_replay.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "formats/perf_data/reader.h"

#define KERNEL_NOTES_PATH "/sys/kernel/notes"

static struct build_id running_kernel_build(void)
{
	OWNED(close) int fd = open(KERNEL_NOTES_PATH, O_RDONLY | O_CLOEXEC);
	uint8_t bytes[4 * KIB];
	ssize_t size = fd < 0 ? 0 : read(fd, bytes, sizeof(bytes));
	struct cursor notes = cursor_over(bytes, MAX(size, 0));

	while (cursor_left(&notes)) {
		const void *owner, *contents;
		Elf64_Nhdr note;

		cursor_copy(&notes, &note, sizeof(note));
		owner = cursor_bytes(&notes, align_up(note.n_namesz, sizeof(Elf64_Word)));
		contents = cursor_bytes(&notes, align_up(note.n_descsz, sizeof(Elf64_Word)));
		if (owner && contents && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(owner, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			return build_id_from(contents, note.n_descsz);
	}
	return (struct build_id){ 0 };
}

bool perf_replay_is_our_kernel(const struct perf_metadata *metadata)
{
	const struct build_id ours = running_kernel_build();
	struct utsname system;

	if (ours.size && metadata->kernel.build_id.size)
		return build_id_equal(&ours, &metadata->kernel.build_id);
	return uname(&system) == 0 && strcmp(system.release, metadata->header.kernel_release) == 0;
}

static uint64_t time_written(const struct input *input)
{
	struct stat status;

	if (fstat(input->fd, &status) != 0 || !S_ISREG(status.st_mode))
		return 0;
	return status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
}

struct error *perf_replay(struct input *input, const char *folder,
			  const struct pipeline_options *options, struct catalog *catalog,
			  struct stage *sink)
{
	CLEANUP(perf_metadata_deinit) struct perf_metadata metadata;
	CLEANUP(pipeline_deinit) struct pipeline pipeline = { 0 };
	OWNED(stage_free) struct stage *identifier = NULL;
	struct pipeline_options common = *options;

	perf_metadata_init(&metadata, catalog);
	common.kallsyms_path = NULL;
	common.search.names_as_perf = true;
	TRY(pipeline_init(&pipeline, &common, catalog, sink));
	TRY(pipeline_add_before_naming(&pipeline, perf_name_stage_new(options, &metadata)));
	identifier = identify_stage_new(&pipeline, &metadata, time_written(input));
	TRY_ALLOC(identifier);
	identifier->next = pipeline.head;
	TRY(perf_data_read(input, folder, &metadata, identifier, options->search.notes));
	return stage_finish(identifier);
}
