#include "unwind/expression_pool.h"

#include "core/hash.h"

struct expression {
	const Dwarf_Op *ops;
	size_t count;
};

/* An op has padding, so it is neither hashed nor compared as bytes. */
static uint64_t hash_ops(const Dwarf_Op *ops, size_t count)
{
	uint64_t hash = 0;

	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		uint64_t words[] = { hash, op->atom, op->number, op->number2, op->offset };

		hash = hash_bytes(words, sizeof(words));
	}
	return hash;
}

static bool is_same_op(const Dwarf_Op *a, const Dwarf_Op *b)
{
	return a->atom == b->atom && a->number == b->number && a->number2 == b->number2 &&
	       a->offset == b->offset;
}

static bool is_same(const void *item, const void *key)
{
	const struct expression *a = item, *b = key;
	bool is_equal = a->count == b->count;

	for (size_t i = 0; is_equal && i < a->count; i++)
		is_equal = is_same_op(&a->ops[i], &b->ops[i]);
	return is_equal;
}

const Dwarf_Op *expression_pool_add(struct expression_pool *pool, const Dwarf_Op *ops, size_t count)
{
	struct expression wanted = { ops, count };
	uint64_t hash = hash_ops(ops, count);
	struct expression *kept = table_find(&pool->distinct, hash, is_same, &wanted);

	if (kept)
		return kept->ops;
	wanted.ops = arena_copy(&pool->arena, ops, count * sizeof(*ops));
	kept = wanted.ops ? arena_copy(&pool->arena, &wanted, sizeof(wanted)) : NULL;
	return kept && table_add(&pool->distinct, hash, kept) ? kept->ops : NULL;
}

void expression_pool_deinit(struct expression_pool *pool)
{
	table_deinit(&pool->distinct);
	arena_deinit(&pool->arena);
}
