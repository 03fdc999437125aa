// Containers, streams, virtual calls, and an exception that runs destructors on its way.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "tests/programs/program.h"

struct Shape {
	virtual ~Shape() = default;
	virtual double area() const = 0;
};

struct Square : Shape {
	double side;
	explicit Square(double length) : side(length)
	{
	}
	double area() const override
	{
		return side * side;
	}
};

static FRAME std::string describe(const Shape &shape)
{
	std::ostringstream text;

	text << "a shape with an area of " << shape.area();
	return text.str();
}

static FRAME size_t check(const std::string &name, int limit)
{
	std::vector<std::string> copies(2, name);

	if (name.size() > size_t(limit))
		throw std::length_error(name);
	return copies.size();
}

static FRAME size_t tally(const std::function<size_t(const std::string &)> &weigh)
{
	std::map<std::string, std::unique_ptr<Shape>> shapes;
	std::vector<size_t> weights;

	for (int i = 1; i <= 2; i++) {
		auto square = std::make_unique<Square>(i * 1.5);
		std::string name = describe(*square);

		shapes[name] = std::move(square);
	}
	for (const auto &shape : shapes)
		weights.push_back(weigh(shape.first));
	std::sort(weights.begin(), weights.end());
	return weights.front();
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], nullptr, 10) : 1;
	size_t total = 0;

	for (long round = 0; round < rounds; round++)
		total += tally([](const std::string &name) { return check(name, 100); });
	try {
		total += tally([](const std::string &name) { return check(name, 1); });
	} catch (const std::exception &error) {
		total += std::string(error.what()).size();
	}
	return total == 0;
}
