/* The numbers of perf.data, from tools/perf/Documentation/perf.data-file-format.txt in Linux. */
#pragma once

#include <linux/perf_event.h>

#include "core/base.h"

#define PERF_DATA_MAGIC "PERFILE2"
#define PERF_DATA_SWAPPED_MAGIC "2ELIFREP"
#define PERF_DATA_OLD_MAGIC "PERFFILE"
#define PERF_DATA_MAGIC_SIZE 8

/* Of a pipe: the magic and this size. All else comes as records. */
#define PERF_PIPE_HEADER_SIZE 16

#define PERF_FEATURE_BITS 256

/* The length of a feature's string, and of a build id's path, is a multiple of this. */
#define PERF_STRING_ALIGNMENT 64

struct perf_file_section {
	uint64_t offset;
	uint64_t size;
};

/* A table of sections follows the data: one for each bit that is set in @features. */
struct perf_file_header {
	char magic[PERF_DATA_MAGIC_SIZE];
	uint64_t size;
	uint64_t attr_size; /* of a perf_event_attr and the section that lists its ids */
	struct perf_file_section attrs;
	struct perf_file_section data; /* its size is 0 until perf ends in good order */
	struct perf_file_section event_types;
	uint64_t features[PERF_FEATURE_BITS / 64];
};

enum perf_feature {
	PERF_FEATURE_TRACING_DATA = 1,
	PERF_FEATURE_BUILD_ID,
	PERF_FEATURE_HOSTNAME,
	PERF_FEATURE_OSRELEASE,
	PERF_FEATURE_VERSION,
	PERF_FEATURE_ARCH,
	PERF_FEATURE_NRCPUS,
	PERF_FEATURE_CMDLINE = 11,
	PERF_FEATURE_EVENT_DESC,
	PERF_FEATURE_STAT = 19,
	PERF_FEATURE_SAMPLE_TIME = 21,
	PERF_FEATURE_DIR_FORMAT = 24,
	PERF_FEATURE_CLOCK_DATA = 29,

	/* From record_file_format.h in Android's simpleperf. */
	SIMPLEPERF_FEATURE_FILE = 128,
	SIMPLEPERF_FEATURE_META_INFO,
	SIMPLEPERF_FEATURE_FILE2 = 132,
	SIMPLEPERF_FEATURE_INIT_MAP = 134,
};

/* The records that a recorder adds to the kernel's. */
enum perf_user_record {
	PERF_USER_ATTR = 64,
	PERF_USER_EVENT_TYPE,
	PERF_USER_TRACING_DATA,
	PERF_USER_BUILD_ID,
	PERF_USER_FINISHED_ROUND,
	PERF_USER_ID_INDEX,
	PERF_USER_AUXTRACE_INFO,
	PERF_USER_AUXTRACE,
	PERF_USER_EVENT_UPDATE = 78,
	PERF_USER_FEATURE = 80,
	PERF_USER_COMPRESSED,
	PERF_USER_FINISHED_INIT,
	PERF_USER_COMPRESSED2,
	PERF_USER_BPF_METADATA,
	PERF_USER_SCHEDSTAT_CPU,
	PERF_USER_SCHEDSTAT_DOMAIN,

	/* From record.h in simpleperf. */
	SIMPLEPERF_KERNEL_SYMBOL = 32769,
	SIMPLEPERF_DSO,
	SIMPLEPERF_SYMBOL,
	SIMPLEPERF_SPLIT,
	SIMPLEPERF_SPLIT_END,
	SIMPLEPERF_EVENT_ID,
	SIMPLEPERF_CALLCHAIN,
	SIMPLEPERF_UNWINDING_RESULT,
	SIMPLEPERF_TRACING_DATA,
	SIMPLEPERF_DEBUG,
};

/* An entry of PERF_FEATURE_BUILD_ID, or a PERF_USER_BUILD_ID record. The file's path follows. */
struct perf_build_id_entry {
	struct perf_event_header header;
	uint32_t pid;
	uint8_t bytes[20];
	uint8_t size; /* if the header's misc has PERF_BUILD_ID_HAS_SIZE */
	uint8_t reserved[3];
};

#define PERF_BUILD_ID_HAS_SIZE (1 << 15)

/* The kind of PERF_USER_EVENT_UPDATE that names an event. */
#define PERF_EVENT_UPDATE_NAME 2

/* Tracing data is the head of a trace.dat, from trace-cmd.dat(5). A version follows this. */
#define PERF_TRACING_MAGIC "\027\010\104tracing"

/* The name under which a 64-bit perf lists the build id of the vdso of 32-bit processes. */
#define PERF_VDSO_32 "[vdso32]"
