# A second thread keeps entering and leaving the interpreter, while the first one sleeps.
require 'zlib'

TEXT = Array.new(2000) { |i| i * i % 11 }.pack('C*')

def weigh(number) = number * 7 % 11 * 5 % 13 * 3 % 17 * 7 % 19
def rank = (1..300).sort_by { |number| weigh(number) }
def shrink = Zlib::Deflate.deflate(TEXT)
def refuse = raise('no')
def step(number) = number.to_s.size

def walk
  number = 0
  step(number) while (number += 1) < 500
end

def attempt
  refuse
rescue RuntimeError
  nil
end

def serve
  while true
    rank
    shrink
    walk
    attempt
  end
end

def nap(thread)
  puts
  $stdout.flush
  thread.join
end

nap(Thread.new { serve })
