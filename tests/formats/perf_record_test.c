#include "formats/perf_record.h"

#include "tests/support/unit.h"

/* /proc/PID/maps shows these where a kernel has CONFIG_ANON_VMA_NAME, as Android's do. */
TEST(named_anonymous_memory_is_no_file)
{
	ck_assert_int_eq(perf_mapping_kind("[anon:dalvik-jit-code-cache]"), FRAME_JIT);
	ck_assert_int_eq(perf_mapping_kind("[anon:/data/app/base.apk]"), FRAME_JIT);
	ck_assert_int_eq(perf_mapping_kind("[anon_shmem:dalvik-jit-code-cache]"), FRAME_JIT);
	ck_assert_int_eq(perf_mapping_kind("/dev/ashmem/dalvik-jit-code-cache (deleted)"),
			 FRAME_JIT);
	ck_assert_int_eq(perf_mapping_kind("/data/app/[anon:x]/libx.so"), FRAME_USER);
}
