/* What fuzzing has found stays mended. Each file in inputs/ is named for its target first. */
#include <glob.h>
#include <zstd.h>

#include "core/text.h"
#include "tests/formats/recording_fixture.h"
#include "tests/fuzz/targets.h"

static const struct fuzz_target *target_of(const char *path)
{
	const struct fuzz_target *target = fuzz_targets;

	while (target->name && !text_starts_with(basename(path), target->name))
		target++;
	ck_assert_msg(target->name, "%s is for no target", path);
	return target;
}

TEST(inputs_that_fuzzing_found_do_no_harm)
{
	CLEANUP(globfree) glob_t found = { 0 };

	ck_assert_int_eq(glob("tests/fuzz/inputs/*", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		OWNED(fclose) FILE *file = fopen(found.gl_pathv[i], "re");
		uint8_t bytes[16 * KIB];
		size_t size = fread(bytes, 1, sizeof(bytes), file);

		ck_assert_msg(feof(file), "%s is too large to keep", found.gl_pathv[i]);
		error_free(target_of(found.gl_pathv[i])->run(cursor_over(bytes, size)));
	}
}

TEST(flipped_byte_behind_a_good_checksum_never_crashes)
{
	CLEANUP(take_deinit) struct take take;
	CLEANUP(buffer_deinit) struct buffer records = { 0 };

	take_start(&take, false, 1);
	take_random_events(&take, 12, 100 * NS_PER_MS);
	take_finish(&take);
	records.size =
		ZSTD_decompress(buffer_room(&records, MIB), MIB, take.file.bytes, take.file.size);
	ck_assert(!ZSTD_isError(records.size));
	ck_assert_uint_gt(fuzz_flip_each_byte(fuzz_recording, &records), 0);
}
