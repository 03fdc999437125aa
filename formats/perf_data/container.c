#include "formats/perf_data/container.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#define SECTION_SIZE sizeof(struct perf_file_section)
#define MAX_ATTR_SIZE 4096

static struct error *own_fd(struct perf_container *container, int fd)
{
	if (vector_push(&container->own_fds, fd))
		return NULL;
	close(fd);
	return error_no_memory();
}

/* A file's description of itself comes after its samples, so one in a pipe has to be stored. */
static struct error *spool(struct perf_container *container, struct input *input, int *fd)
{
	const char *folder = getenv("TMPDIR") ?: "/var/tmp";
	CLEANUP(output_deinit) struct output output = { .name = folder };
	struct cursor ahead;

	*fd = output.fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (*fd < 0)
		return error_system(errno, "cannot keep a copy of it in %s, which TMPDIR replaces",
				    folder);
	TRY(own_fd(container, *fd));
	do {
		TRY(input_peek(input, 1, &ahead));
		buffer_add(&output.pending, ahead.bytes, ahead.size);
		input_consume(input, ahead.size);
		TRY(output_flush(&output));
	} while (ahead.size);
	return NULL;
}

static struct error *read_attrs(const struct perf_source *file,
				const struct perf_file_header *header, struct perf_attrs *attrs)
{
	CLEANUP(buffer_deinit) struct buffer table = { 0 };
	CLEANUP(buffer_deinit) struct buffer ids = { 0 };
	uint64_t id_bytes = 0;
	struct cursor entries;

	if (header->attr_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE ||
	    header->attr_size > MAX_ATTR_SIZE)
		return error_new(EINVAL, "its header is damaged: no event takes %" PRIu64 " bytes",
				 header->attr_size);
	TRY(perf_source_read_at(file, header->attrs, &table));
	if (table.size < header->attrs.size)
		return error_new(EINVAL, "it is cut short before the end of its list of events");
	entries = cursor_over(table.bytes, table.size);
	while (cursor_left(&entries) >= header->attr_size) {
		struct cursor attr = cursor_slice(&entries, header->attr_size - SECTION_SIZE);
		struct perf_file_section section;

		cursor_copy(&entries, &section, sizeof(section));
		TRY(perf_source_read_at(file, section, &ids));
		id_bytes += ids.size;
		if (id_bytes > PERF_MAX_PART_SIZE / 4)
			return error_new(EINVAL,
					 "its events have more ids than any machine's could");
		TRY(perf_attrs_add(attrs, attr, cursor_over(ids.bytes, ids.size)));
	}
	return NULL;
}

static bool has_feature(const struct perf_file_header *header, unsigned feature)
{
	return header->features[feature / 64] & BIT(feature % 64);
}

static struct error *read_features(struct perf_container *container, const struct perf_source *file,
				   const struct perf_file_header *header, uint64_t file_size,
				   struct perf_metadata *metadata)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	struct perf_file_section entry = { header->data.offset + header->data.size, SECTION_SIZE };

	for (unsigned feature = 0; feature < PERF_FEATURE_BITS; feature++) {
		struct perf_file_section section = { .offset = UINT64_MAX };

		if (!has_feature(header, feature))
			continue;
		TRY(perf_source_read_at(file, entry, &bytes));
		entry.offset += SECTION_SIZE;
		if (bytes.size == SECTION_SIZE)
			memcpy(&section, bytes.bytes, SECTION_SIZE);
		if (section.offset > file_size || section.size > file_size - section.offset) {
			container->flaw = "is cut short";
		} else if (feature == SIMPLEPERF_FEATURE_INIT_MAP) {
			container->first_mappings = *file;
			container->first_mappings.position = section.offset;
			container->first_mappings.end = section.offset + section.size;
		} else if (perf_metadata_wants_feature(feature)) {
			TRY(perf_source_read_at(file, section, &bytes));
			TRY(perf_metadata_take_feature(metadata, feature,
						       cursor_over(bytes.bytes, bytes.size)));
		}
	}
	return NULL;
}

/* Each of data.0, data.1 and so on has the records of one ring, and no header. */
static struct error *add_folder(struct perf_container *container, const char *folder,
				struct catalog *catalog)
{
	CLEANUP(buffer_deinit) struct buffer path = { 0 };

	for (unsigned i = 0; folder; i++) {
		struct perf_source source = { .blocks = &container->blocks, .end = UINT64_MAX };

		path.size = 0;
		buffer_printf(&path, "%s/data.%u", folder, i);
		source.name = catalog_string(catalog, buffer_string(&path));
		TRY_ALLOC(source.name && !path.failed);
		source.fd = open(source.name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (source.fd < 0 && errno == ENOENT)
			break;
		if (source.fd < 0)
			return error_system(errno, "cannot open %s", source.name);
		TRY(own_fd(container, source.fd));
		TRY_ALLOC(vector_push(&container->sources, source));
	}
	if (container->sources.count > 1)
		return NULL;
	return error_new(ENOENT, "its samples are in the files data.0, data.1 and so on, which "
				 "perf record --threads put beside it: name their folder");
}

static struct error *open_file(struct perf_container *container, struct perf_source file,
			       const struct perf_file_header *header, const char *folder,
			       struct perf_metadata *metadata)
{
	struct stat status;

	if (fstat(file.fd, &status) != 0)
		return error_system(errno, "cannot find its size");
	TRY(read_attrs(&file, header, &metadata->attrs));
	if (header->data.offset > INT64_MAX / 4 || header->data.size > INT64_MAX / 4)
		return error_new(EINVAL, "its header is damaged: no file is that large");
	file.position = header->data.offset;
	if (header->data.size) {
		file.end = header->data.offset + header->data.size;
		TRY(read_features(container, &file, header, status.st_size, metadata));
	} else {
		container->flaw = "was not finished by perf";
	}
	TRY_ALLOC(vector_push(&container->sources, file));
	if (!has_feature(header, PERF_FEATURE_DIR_FORMAT))
		return NULL;
	return add_folder(container, folder, metadata->catalog);
}

/* Whether the input can be read by position, counting from the start of its file. */
static bool is_whole_file(const struct input *input, struct cursor ahead)
{
	return input_is_seekable(input) && lseek(input->fd, 0, SEEK_CUR) == (off_t)ahead.size;
}

struct error *perf_container_open(struct perf_container *container, struct input *input,
				  const char *folder, struct perf_metadata *metadata)
{
	struct perf_source source = { .blocks = &container->blocks,
				      .name = input->name,
				      .fd = input->fd,
				      .may_map = input->may_map,
				      .end = UINT64_MAX };
	struct perf_file_header header = { 0 };
	struct cursor ahead;

	TRY(input_peek(input, sizeof(header), &ahead));
	memcpy(&header, ahead.bytes, MIN(ahead.size, sizeof(header)));
	if (memcmp(header.magic, PERF_DATA_SWAPPED_MAGIC, PERF_DATA_MAGIC_SIZE) == 0)
		return error_new(ENOTSUP, "it is from a big-endian machine: run perf script on it, "
					  "and give dwprof report the text");
	if (memcmp(header.magic, PERF_DATA_MAGIC, PERF_DATA_MAGIC_SIZE) != 0)
		return error_new(ENOTSUP, "it has the format of perf before Linux 3.4: run perf "
					  "script on it, and give dwprof report the text");
	if (header.size == PERF_PIPE_HEADER_SIZE && ahead.size >= PERF_PIPE_HEADER_SIZE) {
		source.pipe = is_whole_file(input, ahead) ? NULL : input;
		source.may_map &= !source.pipe;
		source.position = PERF_PIPE_HEADER_SIZE;
		input_consume(input, PERF_PIPE_HEADER_SIZE);
		TRY_ALLOC(vector_push(&container->sources, source));
		return NULL;
	}
	if (ahead.size < sizeof(header))
		return error_new(EINVAL, "it is cut short within its header");
	if (header.size < sizeof(header))
		return error_new(EINVAL, "its header is damaged: it claims to be %" PRIu64 " bytes",
				 header.size);
	if (!is_whole_file(input, ahead))
		TRY(spool(container, input, &source.fd));
	return open_file(container, source, &header, folder, metadata);
}

void perf_container_deinit(struct perf_container *container)
{
	vector_for_each(source, &container->sources)
		perf_source_deinit(source);
	perf_source_deinit(&container->first_mappings);
	vector_for_each(fd, &container->own_fds)
		close(*fd);
	vector_deinit(&container->sources);
	vector_deinit(&container->own_fds);
	perf_blocks_deinit(&container->blocks);
}
