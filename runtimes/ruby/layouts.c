/* scripts/ruby-layouts has written this file, from each version's headers. */
#include "runtimes/ruby/layouts.h"

/* clang-format off */
const struct ruby_version ruby_versions[] = {
	{ 3, 1, {
		.vm_ractors = 8, .vm_main_ractor = 32, .vm_main_thread = 40, .thread_vm = 32,
		.thread_context = 40, .thread_end = 48, .context_stack = 0,
		.context_stack_words = 8, .context_frame = 16, .context_tag = 24,
		.context_end = 32, .frame_pc = 0, .frame_iseq = 16, .frame_environment = 32,
		.frame_size = 64, .iseq_body = 16, .body_type = 0, .body_words = 4, .body_code = 8,
		.body_path = 64, .body_label = 80, .body_first_line = 88, .body_lines = 120,
		.body_parent = 168, .body_outermost = 176, .body_line_count = 136,
		.body_line_index = 144, .body_end = 184, .first_line_shift = 1, .line_size = 12,
		.method_definition = 16, .method_owner = 32, .definition_id = 32,
		.special_method = 8, .string_length = 16, .string_pointer = 24,
		.string_embedded = 16, .string_length_shift = 14, .array_pointer = 32,
		.array_embedded = 16, .last_operator_id = 169, .singleton_bit = 12,
		.attached_id = 3089, .class_extension = 24, .class_variables = 8,
		.table_entries = 48, .table_bound = 40
	} },
	{ 3, 2, {
		.vm_ractors = 8, .vm_main_ractor = 32, .vm_main_thread = 40, .thread_vm = 32,
		.thread_context = 48, .thread_end = 56, .context_stack = 0,
		.context_stack_words = 8, .context_frame = 16, .context_tag = 24,
		.context_end = 32, .frame_pc = 0, .frame_iseq = 16, .frame_environment = 32,
		.frame_size = 64, .iseq_body = 16, .body_type = 0, .body_words = 4, .body_code = 8,
		.body_path = 64, .body_label = 80, .body_first_line = 88, .body_lines = 112,
		.body_parent = 160, .body_outermost = 168, .body_line_count = 128,
		.body_line_index = 136, .body_end = 176, .line_size = 12, .method_definition = 16,
		.method_owner = 32, .definition_id = 32, .special_method = 8, .string_length = 16,
		.string_pointer = 24, .string_embedded = 24, .array_pointer = 32,
		.array_embedded = 16, .last_operator_id = 169, .singleton_bit = 12,
		.attached_id = 3105, .class_variables = 32, .shape_size = 32, .shape_name = 8,
		.shape_count = 16, .shape_parent = 28, .vm_shapes = 376
	} },
	{ 3, 3, {
		.vm_ractors = 8, .vm_main_ractor = 32, .vm_main_thread = 40, .thread_vm = 32,
		.thread_context = 48, .thread_end = 56, .context_stack = 0,
		.context_stack_words = 8, .context_frame = 16, .context_tag = 24,
		.context_end = 32, .frame_pc = 0, .frame_iseq = 16, .frame_environment = 32,
		.frame_size = 56, .iseq_body = 16, .body_type = 0, .body_words = 4, .body_code = 8,
		.body_path = 64, .body_label = 80, .body_first_line = 88, .body_lines = 112,
		.body_parent = 160, .body_outermost = 168, .body_line_count = 128,
		.body_line_index = 136, .body_end = 176, .line_size = 12, .method_definition = 16,
		.method_owner = 32, .definition_id = 32, .special_method = 8, .string_length = 16,
		.string_pointer = 24, .string_embedded = 24, .array_pointer = 32,
		.array_embedded = 16, .last_operator_id = 169, .singleton_bit = 12,
		.class_path = 152, .class_attached = 128
	} },
	{ 3, 4, {
		.vm_ractors = 8, .vm_main_ractor = 32, .vm_main_thread = 40, .thread_vm = 32,
		.thread_context = 48, .thread_end = 56, .context_stack = 0,
		.context_stack_words = 8, .context_frame = 16, .context_tag = 24,
		.context_end = 32, .frame_pc = 0, .frame_iseq = 16, .frame_environment = 32,
		.frame_size = 56, .iseq_body = 16, .body_type = 0, .body_words = 4, .body_code = 8,
		.body_path = 64, .body_label = 80, .body_first_line = 88, .body_lines = 112,
		.body_parent = 160, .body_outermost = 168, .body_line_count = 128,
		.body_line_index = 136, .body_end = 176, .line_size = 12, .method_definition = 16,
		.method_owner = 32, .definition_id = 32, .special_method = 8, .string_length = 16,
		.string_pointer = 24, .string_embedded = 24, .array_pointer = 32,
		.array_embedded = 16, .last_operator_id = 170, .singleton_bit = 13,
		.class_path = 152, .class_attached = 128
	} },
	{ 4, 0, {
		.vm_ractors = 8, .vm_main_ractor = 32, .vm_main_thread = 40, .thread_vm = 32,
		.thread_context = 48, .thread_end = 56, .context_stack = 0,
		.context_stack_words = 8, .context_frame = 16, .context_tag = 24,
		.context_end = 32, .frame_pc = 0, .frame_iseq = 16, .frame_environment = 32,
		.frame_size = 56, .iseq_body = 16, .body_type = 0, .body_words = 4, .body_code = 8,
		.body_path = 64, .body_label = 80, .body_first_line = 88, .body_lines = 112,
		.body_parent = 168, .body_outermost = 176, .body_line_count = 128,
		.body_line_index = 136, .body_end = 184, .line_size = 12, .method_definition = 16,
		.method_owner = 32, .definition_id = 32, .special_method = 8, .string_length = 16,
		.string_pointer = 24, .string_embedded = 24, .array_pointer = 32,
		.array_embedded = 16, .last_operator_id = 171, .singleton_bit = 13,
		.class_path = 152, .class_attached = 136
	} },
	{ 0 },
};
