/* Inline code that two units share, in a namespace, a template and a lambda. */
#pragma once

namespace shop
{
template <typename T> struct Tally {
	T sum = 0;
	volatile T last = 0;

	void add(T value)
	{
		last = value;
		sum += value * last;
	}

	template <typename F> void repeat(int count, F next)
	{
		for (int i = 0; i < count; i++)
			add(next(i));
	}
};

long audit(int count);
} // namespace shop
