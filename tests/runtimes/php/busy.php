<?php
// Keeps entering and leaving the interpreter, its JIT's code and that of PCRE.

function mix(int $x): int
{
    // Each change of direction leaves a trace.
    for ($i = 0; $i < 20; $i++) $x = $x & 1 ? ($x * 3 + 1) % 1000003 : $x >> 1; // hot
    return $x;
}

function weigh(int $a, int $b): int
{
    return mix($a) <=> mix($b);
}

function rank(): void
{
    $numbers = range(1, 100);
    usort($numbers, 'weigh');
}

function items(): Generator
{
    for ($i = 0; $i < 3000; $i++) yield $i;
}

function relay(): Generator
{
    yield from items();
}

function add(): void
{
    foreach (relay() as $item);
}

function search(string $text): void
{
    preg_match_all('/(\w+)\s\d/', $text);
}

function pause(): void
{
    for ($i = 0; $i < 500; $i++) Fiber::suspend();
}

function schedule(): void
{
    $fiber = new Fiber('pause');
    for ($fiber->start(); !$fiber->isTerminated(); $fiber->resume());
}

function serve(): void
{
    $text = str_repeat('several words without digits ', 500) . 'and 1';
    for ($round = 0; true; $round++) {
        rank();
        add();
        search($text);
        schedule();
        if ($round == 20) echo "warm\n";
    }
}

serve();
