// Calls each function a different number of times.
#define CALLED __attribute__((noipa))

namespace shop
{
CALLED void scan(int)
{
}
CALLED void scan(const char *, long)
{
}
template <typename A, typename B> CALLED void pack(A, B)
{
}
} // namespace shop

int main()
{
	for (int i = 0; i < 3; i++)
		shop::scan(i);
	for (int i = 0; i < 5; i++)
		shop::scan("", i);
	for (int i = 0; i < 7; i++)
		shop::pack(i, 'a');
}
