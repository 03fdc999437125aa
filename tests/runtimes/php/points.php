<?php
// Reaches point() in many ways. That makes a numbered system call, and prints what PHP itself says
// of the stack. It begins once the file "go" exists, and then stays, so that it can be read.
namespace Shop;

$marked = tmpfile();

function point(string $label): int
{
    static $number = 0;
    $trace = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
    ftruncate($GLOBALS['marked'], ++$number); $line = __LINE__;
    echo json_encode([$number, $label, __FILE__, $line, $trace]), "\n";
    return 0;
}

trait Counts
{
    public function count(): void
    {
        point('trait');
    }
}

class Till
{
    public function open(): void
    {
        point('inherited method');
    }
}

class Counter extends Till implements \IteratorAggregate
{
    use Counts;

    public function __construct(private bool $loud = false)
    {
        $loud && point('constructor');
    }

    public function __destruct()
    {
        $this->loud && point('destructor');
    }

    public static function found(): void
    {
        point('static method');
    }

    public function sell(): void
    {
        (function () {
            point('closure in a method');
        })();
    }

    public function __call(string $name, array $arguments): void
    {
        point('__call');
    }

    public function __get(string $name): int
    {
        return point('__get');
    }

    public function __toString(): string
    {
        return (string) point('__toString');
    }

    public function getIterator(): \Iterator
    {
        return new class extends \ArrayIterator {
            public function valid(): bool
            {
                return (bool) point('iterator of an anonymous class');
            }
        };
    }
}

function größe(): void
{
    point('name in UTF-8');
}

function items(string $label): \Generator
{
    point($label);
    yield 1;
    point("$label, resumed");
}

function delegate(int $depth): \Generator
{
    yield from $depth ? relay($depth - 1) : items('delegation');
}

function relay(int $depth): \Generator
{
    yield from delegate($depth);
}

function from_iterator(): \Generator
{
    yield from (new Counter())->getIterator();
}

function fail(): void
{
    $counter = new Counter(true);
    throw new \Exception();
}

function descend(int $depth, string $label): int
{
    return 1 + ($depth ? descend($depth - 1, $label) : point($label));
}

function through_c(int $depth): void
{
    $depth ? array_map(__FUNCTION__, [$depth - 1]) : point('deep through C');
}

function methods(): void
{
    $counter = new Counter(true);
    $counter->open();
    $counter->count();
    $counter->sell();
    $counter->missing();
    $counter->absent;
    Counter::found();
    foreach ($counter as $_);
    "$counter";
    \implode(',', [$counter]);
    größe();
}

function callbacks(): void
{
    $numbers = [2, 1];
    usort($numbers, fn() => point('usort'));
    preg_replace_callback('/\d/', fn() => point('preg_replace_callback'), 'a1');
    array_map('array_map', [fn() => point('internal callback')], [[1]]);
    (new \ReflectionFunction(__NAMESPACE__ . '\point'))->invoke('reflection');
    (point(...))('first-class callable');
    (fn() => point('__invoke'))->__invoke();
    array_map(function () {
        $counter = new Counter(true);
    }, [1]);
    set_error_handler(fn() => (bool) !point('error handler'));
    trigger_error('');
    restore_error_handler();
    spl_autoload_register($loader = fn() => point('autoloader'));
    is_callable('Missing::method');
    spl_autoload_unregister($loader);
    try {
        fail();
    } catch (\Exception) {
        point('catch');
    }
}

function coroutines(): void
{
    foreach (items('generator') as $_);
    items('generator by method')->current();
    iterator_to_array(delegate(2));
    foreach (from_iterator() as $_);
    $fiber = new \Fiber(function () {
        point('fiber');
        \Fiber::suspend();
        array_map(fn() => point('fiber, resumed'), [1]);
        (new \Fiber(fn() => items('fiber in a fiber')->current()))->start();
    });
    $fiber->start();
    point('beside a fiber');
    $fiber->resume();
}

function other_code(): void
{
    require __DIR__ . '/included.php';
    eval("\n\\Shop\\point('eval');");
}

// Each has a class and a file of its own, and their names are more than a sample has room for.
function make_distinct(int $count): string
{
    $name = fn($i) => "Class{$i}_" . str_repeat('x', 60);
    for ($i = 0; $i < $count; $i++) {
        $call = $i + 1 < $count ? $name($i + 1) . '::f' . $i + 1 . '()' : 'Shop\point("distinct")';
        $file = getcwd() . '/' . getmypid() . "-$i.php";
        file_put_contents($file, "<?php class {$name($i)} { static function f$i() { $call; } }");
        require $file;
        unlink($file);
    }
    return $name(0) . '::f0';
}

echo "ready\n";
while (!file_exists('go')) {
    ftruncate($marked, 0);
    usleep(5000);
}
// In the later rounds the tracing JIT has compiled it.
for ($round = 0; $round < 3; $round++) {
    methods();
    callbacks();
    coroutines();
    other_code();
}
descend(1500, 'deep');
descend(5000, 'too deep');
through_c(500);
make_distinct(1000)();
register_shutdown_function(function () {
    point('shutdown');
    echo "\n";
    sleep(1000);
});
