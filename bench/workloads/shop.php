<?php
// Serves a web shop's requests for ever, without sockets, and counts them in the named file.
// Like most frameworks it has deep chains of methods with long names, and calls PCRE, zlib and json.
namespace Shop\Http\Kernel;

const LAYERS = 12;
const HEADERS = "Host: shop\r\nAccept-Encoding: gzip\r\nCookie: cart=1,2,3\r\nUser-Agent: bench";

interface Handler
{
    public function handle(array $request): string;
}

final class Catalogue
{
    private array $items = [];

    public function __construct()
    {
        for ($number = 0; $number < 200; $number++) {
            $this->items[] = ['number' => $number, 'name' => "item <$number>",
                              'price' => $number * 7 % 100];
        }
    }

    public function atLeast(int $price): \Generator
    {
        foreach ($this->items as $item) {
            if ($item['price'] >= $price) yield $item;
        }
    }
}

final class ListItems implements Handler
{
    public function __construct(private Catalogue $catalogue)
    {
    }

    private function render(array $item): string
    {
        return preg_replace_callback('/\$(\w+)/',
                                     fn($name) => htmlspecialchars((string) $item[$name[1]]),
                                     '<li><a href="/item/$number">$name</a> $price</li>');
    }

    public function handle(array $request): string
    {
        parse_str($request['query'], $query);
        $items = iterator_to_array($this->catalogue->atLeast((int) $query['least']));
        usort($items, fn($a, $b) => $a['price'] <=> $b['price']);
        $items = array_slice($items, 0, 20);
        $page = implode(array_map($this->render(...), $items));
        return gzencode("<ul>$page</ul><script>" . json_encode($items) . '</script>');
    }
}

// Each layer is a class of its own, so that no sample can share its names.
function with_middleware(Handler $inner, int $layer): Handler
{
    eval('namespace ' . __NAMESPACE__ . "; final class Middleware$layer implements Handler {" . '
        public function __construct(private Handler $inner) {}
        private function pass(array $request): string { return $this->inner->handle($request); }
        public function handle(array $request): string { return $this->pass($request + [1]); } }');
    return new (__NAMESPACE__ . "\\Middleware$layer")($inner);
}

function serve(Handler $application, int $number): string
{
    preg_match_all('/^([\w-]+): (.*?)\r?$/m', HEADERS, $found);
    return $application->handle(['headers' => array_combine($found[1], $found[2]),
                                 'query' => 'least=' . $number % 80]);
}

$application = new ListItems(new Catalogue());
for ($layer = 0; $layer < LAYERS; $layer++) $application = with_middleware($application, $layer);
$count = fopen($argv[1], 'r+b');
for ($number = 1; true; $number++) {
    serve($application, $number);
    rewind($count);
    fwrite($count, pack('Q', $number));
}
