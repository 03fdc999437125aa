# Reaches numbered points in many ways. At each it calls getpgid(-NUMBER), and prints its stack.
# Its argument is the path of the dwprof that records it to dwprof.data. It runs on Ruby 3.1 on.
$stdout.sync = true
$count = 0
Warning[:experimental] = false

def point(label, number = $count += 1)
  calls = caller_locations(0); Process.getpgid(-number)
rescue SystemCallError
  print "#{[number, label, *calls.flat_map { |call| [call.label, *place(call)] }].join("\t")}\n"
end

def place(call)
  [call.path&.start_with?('/') ? call.path : call.absolute_path || call.path, [call.lineno, 0].max]
end

module Stock
  def count = point('module')
  def self.open = point('singleton of a module')
end

module Audit
  def sell = super
end

class Shop
  include Stock
  prepend Audit

  class Till
    def open = point('inner class')
  end

  def self.inherited(child) = 40.times { |i| child.instance_variable_set("@v#{i}", 'no name') }
  def self.found = point('class method')
  def initialize(label = nil) = label && point(label)
  def sell = point('prepended')
  def <=>(_) = point('operator')
  def wäge = point('not ASCII')
  def a_name_that_is_too_long_for_the_string_to_hold_it_in_itself = point('long name')
  def match = 'a' =~ /a/ && [1].each { point('special variables') }
  def nest = [1].each { [2].map { point('nested blocks') } }
  def later = -> { point('escaped block') }
  def method_missing(*) = point('method_missing')
  def old = point('alias')
  alias young old
  define_method(:made) { point('define_method') }
end

Outlet = Class.new(Shop) { def rent = point('named after its variables') }

def objects
  shop = Shop.new('constructor')
  %i[count sell wäge a_name_that_is_too_long_for_the_string_to_hold_it_in_itself match nest young made
     absent].each { |name| shop.__send__(name) }
  Stock.open
  Shop.found
  Shop::Till.new.open
  shop <=> shop
  shop.later.call
  Outlet.new.rent
  Class.new { def run = point('anonymous class') }.new.run
  def shop.own = point('singleton of an object')
  shop.own
  shop.instance_eval { point('instance_eval') }
end

def handlers
  begin
    raise 'first'
  rescue RuntimeError
    point('rescue')
    begin
      raise 'second'
    ensure
      [1].each { point('ensure') }
    end
  end
rescue RuntimeError
  catch(:out) { point('catch') }
end

def from_c
  [1].each_with_index.map { point('chain of C methods') }
  (1..1).sort_by { point('block of C').to_i }
  Mutex.new.synchronize { point('tail call') }
  [Class.new { def to_s = point('conversion').to_s }.new].join
  eval("class Shop; point('class body'); end", TOPLEVEL_BINDING, 'class.rb')
  eval("\npoint('eval')", binding, 'text.rb', 10)
  eval(%q(eval("point('eval in eval')", binding, 'inner.rb')), binding, 'outer.rb')
  eval("def render = point('preamble')\n\n\ndef show = render", binding, 'template.rb', -2)
  show
  File.write('loaded.rb', "[1].each { point('load') }")
  load './loaded.rb'
end

# The index of lines has one form for the first words, and then blocks.
def long
  lines = Array.new(700) { |i| (i % 97).zero? ? "point('long method')" : "x = #{i} + x.to_i" }
  eval("def ramble(x)\n#{lines.join("\n")}\nend", binding, 'long.rb')
  ramble(0)
end

def freed
  8.times do |i|
    Object.const_set("Brief#{i}", Class.new).class_eval("def run#{i} = point('freed')", "brief#{i}.rb", i + 1)
    Object.const_get("Brief#{i}").new.__send__("run#{i}")
    Object.__send__(:remove_const, "Brief#{i}")
    GC.start
  end
  GC.compact if GC.respond_to?(:compact)
  Shop::Till.new.open
end

def descend(depth, label) = depth.zero? ? point(label) : descend(depth - 1, label)
def bounce(depth) = depth.zero? ? point('deep through C') : [1].each { bounce(depth - 1) }

def deep
  descend(1500, 'deep')
  descend(5000, 'too deep')
  bounce(400)
  eval(Array.new(1200) { |i| "def f#{i} = f#{i + 1}\n" }.join + "def f1200 = point('distinct')", binding, 'many.rb')
  f0
end

def others
  Thread.new { [1].each { point('thread') } }.join
  Fiber.new { [1].each { point('fibre') } }.resume
  Thread.new { Fiber.new { point('fibre of a thread') }.resume }.join
  Enumerator.new { |out| out << point('enumerator') }.next
  Process.wait(fork { point('fork') || Thread.new { point('thread of a fork') }.join && exit!(0) })
  $count += 2
  ractor = Ractor.new($count += 1) { |number| point('ractor', number) }
  ractor.respond_to?(:take) ? ractor.take : ractor.join
end

def await_recording
  Process.getpgid(0) until system("sleep 0.25; #{ARGV[0]} script --no-inline 2>&1 | grep -q await_recording")
end

def main
  objects
  handlers
  from_c
  long
  freed
  deep
  others
  point('last')
end

await_recording
main
