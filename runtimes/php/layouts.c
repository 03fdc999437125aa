/* scripts/php-layouts has written this file, from each version's headers. */
#include "runtimes/php/layouts.h"

/* clang-format off */
const struct php_version php_versions[] = {
	{
		.major = 8, .minor = 1, .api = 20210902,
		.layout = { .globals_frame = 488, .globals_trace = 504,
			.globals_exception_op = 888, .globals_throwing_op = 880, .function_ops = 72,
			.function_op_count = 68, .function_file = 144, .function_first_line = 152,
			.function_size = 160, .class_name = 8, .generator_frame = 56,
			.generator_parent = 152, .generator_placeholder = 184 },
	},
	{
		.major = 8, .minor = 2, .api = 20220829,
		.layout = { .globals_frame = 488, .globals_trace = 504,
			.globals_exception_op = 888, .globals_throwing_op = 880, .function_ops = 88,
			.function_op_count = 80, .function_file = 152, .function_first_line = 160,
			.function_size = 168, .class_name = 8, .generator_frame = 56,
			.generator_parent = 152, .generator_placeholder = 184 },
	},
	{
		.major = 8, .minor = 3, .api = 20230831,
		.layout = { .globals_frame = 488, .globals_trace = 504,
			.globals_exception_op = 888, .globals_throwing_op = 880, .function_ops = 80,
			.function_op_count = 76, .function_file = 144, .function_first_line = 152,
			.function_size = 160, .class_name = 8, .generator_frame = 56,
			.generator_parent = 152, .generator_placeholder = 184 },
	},
	{
		.major = 8, .minor = 4, .api = 20240924,
		.layout = { .globals_frame = 488, .globals_trace = 504,
			.globals_exception_op = 960, .globals_throwing_op = 952, .function_ops = 104,
			.function_op_count = 96, .function_file = 168, .function_first_line = 176,
			.function_size = 184, .class_name = 8, .generator_frame = 56,
			.generator_parent = 152, .generator_placeholder = 184 },
	},
	{
		.major = 8, .minor = 5, .api = 20250925,
		.layout = { .globals_frame = 512, .globals_trace = 528,
			.globals_exception_op = 984, .globals_throwing_op = 976, .function_ops = 104,
			.function_op_count = 96, .function_file = 168, .function_first_line = 176,
			.function_size = 184, .class_name = 8, .generator_frame = 56,
			.generator_parent = 152, .generator_placeholder = 184 },
	},
	{ 0 },
};
